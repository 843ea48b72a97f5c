"""Whole flowgraphs, and the choice of radio."""
