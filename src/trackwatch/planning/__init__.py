"""What a run has to do, worked out before its first job starts."""
