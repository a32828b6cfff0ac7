"""Child processes, signals, and the settings of the Python interpreter."""
