"""Analyses of a whole function for races, hangs and broken async protocols, one rule a module."""
