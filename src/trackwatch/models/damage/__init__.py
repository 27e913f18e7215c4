"""The parts of `models.baseline`."""
