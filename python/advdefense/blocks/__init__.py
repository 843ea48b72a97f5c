"""Thin GNU Radio wrappers. Nothing below this package touches the scheduler."""
