"""Training a cohort of networks from tensors."""

# Raise it with any change to the weights that training gives, such as Adam's constants.
VERSION = 1
