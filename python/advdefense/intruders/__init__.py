"""Modulation classifiers: architectures, features, training and model files."""
