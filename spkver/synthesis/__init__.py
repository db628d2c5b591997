"""The voice synthesiser: glottal pulses through a vocal tract, for the demo, tests and training."""
