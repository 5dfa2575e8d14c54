"""From scores to metrics, members, weights and thresholds."""
