"""The package that `spkver plugins new` writes."""
