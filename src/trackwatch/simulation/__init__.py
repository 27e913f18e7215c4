"""The demo line and fleet, written as ordinary recordings."""
