"""The conformance suite for plugins. Start from `spkver.testing.conformance.checks`."""
