"""Cepstral features, Gaussian mixtures and channel compensation."""
