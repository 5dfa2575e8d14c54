"""The papers' own figures on the DCASE 2020 development set: AUC and pAUC, in percent."""

from asdsweep.data.official import DCASE_2020


def _by_machine(*figures: float) -> dict[str, tuple[float, float]]:
    return dict(zip(DCASE_2020, zip(figures[::2], figures[1::2], strict=True), strict=True))


# ruff: noqa: E501
# fmt: off
# Kapka (2020), Table 2:      ToyCar        ToyConveyor   fan           pump          slider        valve
ABLATION = {
    "Baseline":   _by_machine(78.77, 67.58, 72.53, 60.43, 65.83, 52.45, 72.89, 59.99, 84.76, 66.53, 66.28, 50.98),
    "Architect":  _by_machine(81.18, 68.78, 70.37, 57.21, 70.63, 56.44, 74.15, 66.89, 85.68, 67.92, 66.47, 50.79),
    "Scaler":     _by_machine(79.09, 65.26, 71.23, 57.38, 70.51, 56.32, 74.23, 66.08, 86.28, 68.33, 69.46, 51.65),
    "Condition":  _by_machine(78.07, 74.22, 70.29, 59.46, 77.45, 70.32, 77.29, 70.33, 80.04, 68.25, 78.26, 55.80),
    "AddDataset": _by_machine(88.66, 85.54, 68.26, 57.37, 79.56, 74.21, 83.28, 76.75, 82.50, 68.76, 81.97, 57.05),
    "Ensemble":   _by_machine(91.28, 87.36, 72.23, 60.23, 81.80, 76.98, 88.27, 80.28, 86.80, 74.71, 84.56, 62.28),
}
# Agrawal and Maurya (2020), Table 2.
WAVENET =         _by_machine(95.64, 85.99, 86.52, 70.81, 86.71, 70.58, 88.71, 72.04, 92.36, 76.11, 88.61, 75.34)
# fmt: on
WAVENET_CHOICE = dict(zip(DCASE_2020, ("e2", "e2", "e1", "e1", "e1", "mse"), strict=True))
WAVENET_AGGREGATIONS = ("mse", "median", "e1", "e2")
