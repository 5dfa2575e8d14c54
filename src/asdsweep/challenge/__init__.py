"""The score files of the DCASE challenge: writing ours, and measuring anybody's."""
