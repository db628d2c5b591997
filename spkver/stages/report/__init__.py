"""Results for people to read: of an experiment, of score files, and side by side."""
