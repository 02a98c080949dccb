"""Whether a quality column helps."""
