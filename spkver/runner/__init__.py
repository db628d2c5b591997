"""Recipes, stages, fingerprints and executors."""
