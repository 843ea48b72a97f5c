"""I/Q files and data sets."""
