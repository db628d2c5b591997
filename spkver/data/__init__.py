"""Audio, Kaldi data directories, and trial and score tables."""
