"""Metrics, intervals and plots, computed from arrays of scores and labels."""
