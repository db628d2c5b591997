"""A configured system, and a trained one that hears, enrols, scores, calibrates and adapts."""
