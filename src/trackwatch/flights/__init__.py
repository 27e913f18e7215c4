"""The monthly flight study."""
