"""Plan the missing runs, and do them in worker processes."""
