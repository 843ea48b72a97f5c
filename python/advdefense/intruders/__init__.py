"""Modulation classifiers: architectures, features, training and model files.

A *network* maps real arrays to scores. Its *card* says how to feed it and what its outputs are
called. A *classifier* is the two together, in memory, and a *model* is the file that stores them.
"""
