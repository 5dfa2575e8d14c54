"""Grids, halving and searches: which runs to make."""
