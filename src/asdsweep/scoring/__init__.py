"""From residuals to scores, and from scores to metrics."""
