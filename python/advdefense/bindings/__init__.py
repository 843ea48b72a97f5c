"""The compiled modules: NAME.cc here builds NAME."""
