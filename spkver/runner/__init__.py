"""Recipes, tasks, the store of finished work, and executors. Nothing here knows about speech."""
