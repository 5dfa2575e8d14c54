"""Find the best detector of faulty machines by their sound."""
