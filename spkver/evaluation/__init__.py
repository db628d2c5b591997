"""Metrics, intervals, plots and the report."""
