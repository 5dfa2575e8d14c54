"""Choose each machine's members, and save them as a detector."""
