"""Metrics, the scorecard, the papers' studies and their plots."""
