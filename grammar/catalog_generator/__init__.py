"""Extracts the catalog's facts from the TableGen definitions of an installed MLIR."""
