"""The op families of the affine dialect."""
