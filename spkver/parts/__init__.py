"""Parts that plugins are built from: front ends, supervectors and vector back ends."""
