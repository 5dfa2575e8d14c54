"""The tables of the two papers, with our figures in them."""
