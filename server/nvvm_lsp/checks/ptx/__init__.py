"""Analyses of a whole function for limits of the chip and the PTX ISA, one rule a module."""
