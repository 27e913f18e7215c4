"""Cutting, aligning and describing waveforms: arrays in, arrays out."""
