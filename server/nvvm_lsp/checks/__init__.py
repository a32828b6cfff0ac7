"""Rules that hold for every op: signatures, values, structure and targets."""
