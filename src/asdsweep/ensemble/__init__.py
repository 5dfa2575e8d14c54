"""Choosing and weighting the runs that make a detector."""
