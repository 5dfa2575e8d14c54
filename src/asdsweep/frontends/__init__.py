"""Front ends: a vector for each clip, and any direct scores."""
