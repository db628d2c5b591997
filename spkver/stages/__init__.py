"""The work behind the shared stage scripts, and readers for what they leave in an experiment."""
