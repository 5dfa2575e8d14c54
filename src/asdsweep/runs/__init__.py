"""The records under `out`, from which MLflow and Optuna are filled."""
