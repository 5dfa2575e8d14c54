"""The saved, self-contained scorer."""
