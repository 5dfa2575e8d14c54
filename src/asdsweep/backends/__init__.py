"""Back ends: a score from a clip's vector, fitted on normal vectors. One file each."""
