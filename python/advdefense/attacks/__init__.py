"""Gradient attacks for both papers. The descent, criterion and restarts are separate parts."""
