import csv
import random
import shutil
from statistics import harmonic_mean

import numpy as np
import pytest
from helpers import REAL, cli, cli_error, needs_real_data
from sklearn.metrics import roc_auc_score

NAME = "anomaly_score_fan_id_00.csv"
ROWS = [
    (f"{label}_id_00_{number:08}.wav", score)
    for label, scores in (("normal", ["1.5", "2.25", "30.0"]), ("anomaly", ["2.5", "4e6"]))
    for number, score in enumerate(scores)
]
CLEAN = "".join(f"{name},{score}\n" for name, score in ROWS)
FORMS = {
    "shuffled": lambda text: "\n".join(random.Random(0).sample(text.split(), len(text.split()))),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n,\n"),
    "header": lambda text: "file name,score\n" + text,
    "pandas' header": lambda text: "0,1\n" + text,
    "tabs": lambda text: text.replace(",", "\t"),
    "spreadsheet": lambda text: (
        "Datei;Wert\n" + text.replace(",", ";").replace(".", ",").replace(",wav", ".wav")
    ),
    "quotes and spaces": lambda text: "\n".join(
        f'"{r}"'.replace(",", '", "') for r in text.split()
    ),
}


def write(folder, text, name=NAME):
    folder.mkdir(exist_ok=True)
    (folder / name).write_bytes(text.encode())
    return folder


def figures(path):
    def cell(text):
        return pytest.approx(float(text), abs=1e-6) if "." in text else text

    with open(path) as file:
        return [[cell(text) for text in row] for row in csv.reader(file)]


@pytest.mark.parametrize("form", FORMS)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, form):
    printed = cli("evaluate", write(tmp_path / "s", FORMS[form](CLEAN)))
    assert (
        "0.833333  0.736842" in printed
    )  # 5 of 6 pairs in order; half the faults at no false alarm


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",2.25", ",high", "line 2: the score 'high' is not a finite number"),
        (",1.5", ",nan", "line 1: the score 'nan' is not a finite number"),
        (",2.25", ",", "line 2: no score"),
        (",2.25", ",2,25", "line 2: expected a name and a score, but found 3 cells"),
        (
            "normal_id_00_00000002",
            "normal_id_00_00000000",
            "line 3: normal_id_00_00000000.wav is repeated from",
        ),
        (
            "normal_id_00_00000002",
            "normal_id_02_00000002",
            "line 3: normal_id_02_00000002.wav is not a clip of ID 00",
        ),
        (
            "normal_id_00_00000000",
            "nromal_id_00_00000000",
            "line 1: 'nromal_id_00_00000000.wav' is not the name",
        ),
        ("anomaly_id_00_00000001", "id_00_00000001", "line 5: id_00_00000001.wav has no label"),
    ],
)
def test_a_bad_row_is_named_by_file_and_line(tmp_path, old, new, message):
    assert f"{NAME}, {message}" in cli_error(
        "evaluate", write(tmp_path / "s", CLEAN.replace(old, new))
    )


def test_hidden_labels_are_joined_by_name_and_reveal_missing_rows(tmp_path):
    hidden = [f"id_00_{number:08}.wav" for number in range(len(ROWS))]
    listed = [
        f"{h},{name},{int(name[0] == 'a')}" for h, (name, _) in zip(hidden, ROWS, strict=True)
    ]
    write(
        tmp_path, "\n".join(["pump", "id_00_00000000.wav,,1", "fan", *listed[::-1]]), "labels.csv"
    )
    rows = [f"{name},{score}" for name, (_, score) in zip(hidden, ROWS, strict=True)]
    words = "evaluate", write(tmp_path / "s", "\n".join(rows)), "--labels", "labels.csv"
    assert "0.833333" in cli(*words)
    write(tmp_path / "s", "\n".join(rows[1:]))
    assert f"{NAME} lacks 1 row, the first for {hidden[0]} (labels.csv, line 8)" in cli_error(
        *words
    )


@pytest.mark.parametrize("year", [2021, 2022])
def test_the_official_harmonic_mean(tmp_path, year):
    rng, terms = np.random.default_rng(year), []
    domains, labels = np.repeat(["source", "target"], 40), np.tile([0, 1], 40)
    for machine, section in (("fan", "00"), ("fan", "01"), ("valve", "00")):
        scores = rng.normal(size=80) + labels + (domains == "target")
        rows = np.array(
            [
                f"section_{section}_{d}_test_{('normal', 'anomaly')[y]}_{n:04}_vel_6.wav,{s}"
                for n, (d, y, s) in enumerate(zip(domains, labels, scores, strict=True))
            ]
        )
        stem = f"anomaly_score_{machine}_section_{section}"
        for domain in ("source", "target"):
            own = domains == domain
            if year == 2021:
                write(tmp_path / "s", "\n".join(rows[own]), f"{stem}_{domain}_test.csv")
                terms += [roc_auc_score(labels[own], scores[own], max_fpr=p) for p in (None, 0.1)]
            else:
                terms += [roc_auc_score(labels[own | (labels == 1)], scores[own | (labels == 1)])]
        if year == 2022:
            write(tmp_path / "s", "\n".join(rows), f"{stem}_test.csv")
            terms += [roc_auc_score(labels, scores, max_fpr=0.1)]
    cli("evaluate", tmp_path / "s", "--csv", "result.csv")
    assert figures("result.csv")[-1] == ["official score", harmonic_mean(terms)]


@needs_real_data
@pytest.mark.parametrize("form", ["crlf", "spreadsheet"])
def test_the_official_codes_result_is_reproduced(tmp_path, form):
    for path in (REAL / "scores/dev").glob("anomaly_*"):
        write(tmp_path / "dev", FORMS[form](FORMS["shuffled"](path.read_text())), path.name)
    cli("evaluate", "dev", "--csv", "result.csv")
    with open(REAL / "scores/dev/result.csv") as file:
        expected = [[float(c) if "." in c else c for c in row] for row in csv.reader(file)]
    assert figures("result.csv") == expected


@needs_real_data
def test_a_real_submission_gets_its_score(tmp_path):
    shutil.copytree(REAL / "scores/eval", tmp_path / "eval")
    printed = cli("evaluate", "eval", "--labels", REAL / "scores/eval_data_list.csv")
    assert printed.split()[-2:] == ["0.858749", "0.672208"]
