"""The kinds of standard error. Each is one file, which the registry finds."""
