"""Files in, one Recording type out."""
