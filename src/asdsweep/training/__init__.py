"""Training a cohort of networks from tensors."""
