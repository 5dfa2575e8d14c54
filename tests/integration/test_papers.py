import re

import pytest
from helpers import (
    QUICK,
    REAL,
    SMALL_DEMO,
    cli,
    mlflow_client,
    mlflow_runs,
    needs_real_data,
    results,
    sound,
    sweep,
)

from asdsweep.cli.papers.layout import Line, print_lines
from asdsweep.cli.papers.published import ABLATION
from asdsweep.data.clips import Clip, ClipTable

STEPS = ["Baseline", "Architect", "Scaler", "Condition", "AddDataset"]


def table_2(printed):
    lines = printed[printed.index("Table 2") :].splitlines()
    return dict(
        re.split(r"\s\s+", line.strip())
        for line in lines
        if line.startswith("  ") and "gives" not in line
    )


def pair(metrics):
    return f"{100 * metrics.auc:.2f}/{100 * metrics.pauc:.2f}"


def test_the_ablation_and_the_grid_fill_table_2(tmp_path):
    out, words = tmp_path / "outputs", ("run", *QUICK, *SMALL_DEMO, "machine=fan")
    printed = cli(*words, "sweep=ablation")
    assert table_2(printed)["AddDataset"] == "skipped"
    assert "no additional set" in printed

    words += ("data.additional_ids=1",)
    printed = cli(*words, "sweep=ablation")
    assert "1 to train, 0 to rescore, 4 reused" in printed
    steps = {result.entry.settings["step"]: result for result in results(out)}
    expected = {"AUC/pAUC": "fan"} | {step: pair(steps[step].metrics) for step in STEPS}
    assert table_2(printed) == expected | {"Ensemble": "not run"}
    flags = [
        [steps[s].run.params[k] for k in ("frames", "standardise", "conditioned")]
        for s in STEPS[:4]
    ]
    assert flags == [
        [5, False, False],
        [10, False, False],
        [10, True, False],
        [10, True, True],
    ]

    cli(*words, "sweep=paper_grid", "alpha=0.75", "mels=128", "loss=mae")
    printed = cli("ensemble", "--protocol", "paper")
    (run,) = mlflow_runs(out, "params.model = 'ensemble'")
    figures = [f"{100 * run.data.metrics[f'{name}/in_sample']:.2f}" for name in ("auc", "pauc")]
    assert table_2(printed) == expected | {"Ensemble": "/".join(figures)}
    assert "  published" not in printed
    assert "Ensemble: from 4 trials, where the paper has 48." in printed
    assert len((out / "ensemble/official/anomaly_score_fan_id_02.csv").read_text().split()) == 12
    assert "\n02," not in (out / "ensemble/official/result.csv").read_text()

    printed = cli(*words, "sweep=table2", "alpha=0.75", "mels=128", "loss=mae", "C=5")
    assert table_2(printed)["Ensemble"] == expected["AddDataset"]


@pytest.mark.parametrize(("train", "shown"), [(3675, True), (3000, False)])
def test_published_figures_stand_only_beside_the_official_clips(train, shown, capsys):
    clips = [
        Clip(path="", machine="fan", id="00", split=split, anomalous=False, edition="2020")
        for split in ["train"] * train + ["test"] * 1875
    ]
    table = ClipTable(data="d", synthetic=False, machine="fan", clips=tuple(clips))
    print_lines("", [Line("Scaler", {"fan": (1, 2)}, ABLATION["Scaler"])], [table])
    assert ("70.51/56.32" in capsys.readouterr().out) == shown


def test_the_wavenet_sweep_prints_its_papers_table(tmp_path):
    fixed = (
        "n_fft=4096",
        "hop=512",
        "model.layers=2",
        "model.bottleneck=8",
        "model.conditioned=true",
    )
    printed = cli("run", "sweep=wavenet", *QUICK, *SMALL_DEMO, "machine=fan", *fixed)
    found = results(tmp_path / "outputs")
    assert [result.run.params["frames"] for result in found] == [4, 32]
    assert [len(result.training.validation_losses) for result in found] == [1, 1]
    best = max((result.scored.metrics["e1"] for result in found), key=lambda metrics: metrics.mauc)
    assert (table_2(printed)["e1"], table_2(printed)["The paper's choice"]) == (pair(best), "e1")
    assert "wavenet frames=32" in cli("ensemble")


@needs_real_data
def test_the_wavenet_trains_on_mimii_at_its_papers_window_sizes(tmp_path):
    words = (
        "model=wavenet",
        "machine=valve",
        "n_fft=4096,8192",
        "epochs=3",
        "model.windows_per_clip=10",
    )
    sweep(REAL / "mimii", tmp_path / "out", *words)
    assert [r.training.losses[-1] < r.training.losses[0] for r in results(tmp_path / "out")] == [
        True,
        True,
    ]


@pytest.mark.parametrize("year", [2021, 2022])
def test_later_layouts_get_the_official_score_and_files(tmp_path, year):
    root, out = tmp_path / "dev_data", tmp_path / "outputs"
    for n in range(24):
        domain, label = ("source", "target")[n % 2], ("normal", "anomaly")[n // 2 % 2]
        folder = f"{domain}_test" if year == 2021 else "test"
        word = "" if year == 2022 and n > 20 else "test_"  # as some of 2024's files
        sound(root / f"fan/train/section_00_{domain}_train_normal_{n:04}_m-n_W.wav", n)
        sound(root / f"fan/{folder}/section_00_{domain}_{word}{label}_{n:04}.wav", 50 + n)
    sound(root / "fan/supplemental/section_00_machine_source_0000.wav")
    assert "official" in sweep(root, out)
    (run,) = mlflow_runs(out)
    files = mlflow_client(out)[0].download_artifacts(run.info.run_id, "official")
    assert f"{run.data.metrics['official']:.6f}" in cli("evaluate", files).splitlines()[-1]
    cli("ensemble")
    parts = ["source_test", "target_test"] if year == 2021 else ["test"]
    names = [f"anomaly_score_fan_section_00_{part}.csv" for part in parts] + ["result.csv"]
    assert sorted(path.name for path in (out / "ensemble/official").iterdir()) == names
