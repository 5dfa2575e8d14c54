"""What a front end reads, computed once for each clip."""
