"""The built-in recipes, the stage scripts that they share, and the systems."""
