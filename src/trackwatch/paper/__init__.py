"""The track paper's experiments."""
