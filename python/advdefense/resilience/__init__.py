"""The receiver's side: attacks on our own classifier, and classifiers that survive them."""
