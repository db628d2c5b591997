"""Pitch tracks, their metrics and their plots."""
