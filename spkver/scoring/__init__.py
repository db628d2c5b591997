"""Score normalisation, fusion and calibration."""
