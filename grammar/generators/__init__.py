"""One module for each kind of generated file. Its `texts` gives what each such file should hold."""
