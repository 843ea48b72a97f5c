"""Modulations, pulse shapes, codes and channels, batched and free of the scheduler."""
