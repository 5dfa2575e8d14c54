"""All that imports Hydra: from overrides to a sweep's settings."""
