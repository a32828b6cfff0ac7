"""What the user has chosen: flags, configuration files, comments, and the names of the rules."""
