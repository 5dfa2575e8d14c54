"""Hydra finds sweepers only in this namespace, and imports them in every Hydra application."""
