"""Finds the signals in a stream of samples, measures each, and names it, with no scheduler.

`search` is the way in. Inside, a frequency is in cycles a sample unless it says otherwise.
"""
