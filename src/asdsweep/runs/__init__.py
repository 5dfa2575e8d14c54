"""The records of runs and sweeps."""
