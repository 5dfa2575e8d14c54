import csv
import random
import shutil
from pathlib import Path
from statistics import harmonic_mean

import numpy as np
import pytest
from helpers import REAL, cli, cli_error, needs_real_data
from sklearn.metrics import roc_auc_score

from asdsweep.challenge.files import write_official
from asdsweep.cli.main import main
from asdsweep.data.clips import Clip, ClipTable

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
    "an empty column": lambda text: text.replace(",", ",,"),
    "an empty first column": lambda text: "," + text.replace("\n", "\n,"),
    "a minus sign": lambda text: text.replace(",1.5", ",−100.5"),
    "tabs": lambda text: text.replace(",", "\t"),
    "spreadsheet": lambda text: (
        "Datei;Wert\n" + text.replace(",", ";").replace(".", ",").replace(",wav", ".wav")
    ),
    "quotes and spaces": lambda text: "\n".join(
        f'"{r}"'.replace(",", '", "') for r in text.split()
    ),
}


def write(folder, text, name=NAME):
    folder.mkdir(parents=True, exist_ok=True)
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


def test_a_comma_that_may_mark_thousands_is_refused(tmp_path):
    scores = ["12", "987", "5", "1,234", "2,500"]
    text = "".join(f'{name},"{score}"\n' for (name, _), score in zip(ROWS, scores, strict=True))
    error = cli_error("evaluate", write(tmp_path / "s", text))
    assert "line 4: the comma in '1,234' may mark decimals or thousands" in error


def test_a_misspelt_first_clip_is_not_taken_for_a_header(tmp_path):
    text = CLEAN.replace("normal_id_00_00000000.wav,1.5", "nromal_id_00_00000000.wav,1")
    assert "line 1: 'nromal" in cli_error("evaluate", write(tmp_path / "s", text))


def write_shuffled(folder, name, clips, values):
    rows = [f"{clip},{value}" for clip, value in zip(clips, values, strict=True)]
    write(Path(folder), "\n".join(random.Random(folder).sample(rows, len(rows))), name)


def official_terms(year, scores, labels, target):
    if year == 2021:
        parts = [(rows, max_fpr) for rows in (~target, target) for max_fpr in (None, 0.1)]
    else:
        parts = [(~target | (labels == 1), None), (target | (labels == 1), None), (..., 0.1)]
    return [roc_auc_score(labels[rows], scores[rows], max_fpr=max_fpr) for rows, max_fpr in parts]


def challenge(year, name="{machine}_{part}_test", machines=("3DPrinter", "ToyCar")):
    """Write an evaluator's folder `ev` and score files in `s`, and return the official score."""
    rng, terms = np.random.default_rng(year), []
    for machine in machines:
        for section in ("section_03", "section_04"):
            labels, target = rng.permutation(80) % 2, rng.permutation(80) < 40
            scores = rng.normal(size=80) + labels + target
            terms += official_terms(year, scores, labels, target)
            if year == 2021:
                parts = {f"{section}_source": ~target, f"{section}_target": target}
                stems = np.where(target, f"{section}_target_test", f"{section}_source_test")
            else:
                parts, stems = {section: ...}, [section] * 80
            clips = np.array([f"{stem}_{n:04}.wav" for n, stem in enumerate(stems)])
            for part, rows in parts.items():
                truth = f"ground_truth_{machine}_{part}_test.csv"
                write_shuffled("ev/ground_truth_data", truth, clips[rows], labels[rows])
                if year > 2021:
                    write_shuffled("ev/ground_truth_domain", truth, clips, target.astype(int))
            for part, rows in ({section: ...} if "{section}" in name else parts).items():
                stem = name.format(machine=machine, upper=machine.upper(), part=part, section=part)
                write_shuffled("s", f"anomaly_score_{stem}.csv", clips[rows], scores[rows])
    return harmonic_mean(terms)


def official(*words):
    cli("evaluate", "s", *words, "--csv", "result.csv")
    name, value = figures("result.csv")[-1]
    assert name == "official score"
    return value


@pytest.mark.parametrize(
    ("year", "name", "labels"),
    [
        (2021, "{machine}_{part}_test", "ev"),
        (2021, "{machine}_{part}_test", "ev/ground_truth_data"),
        (2021, "{machine}_{section}_test", "ev"),
        (2021, "DCASE2021T2{machine}_{section}_test_seed13711_id(3_4_)_Eval", "ev"),
        (2022, "{machine}_{part}_test", "ev"),
        (2022, "{machine}_{part}_test", "ev/ground_truth_data"),
        (2022, "{machine}_{part}_test", "ev/ground_truth_domain"),
        (2022, "{upper}_{part}_test", "ev"),
        (2024, "DCASE2024T2{machine}_{section}_test_seed13711_id(0_)_Eval", "ev"),
        (2026, "DCASE2026T2{machine}_{section}_test_seed1", "ev"),
    ],
)
def test_an_evaluators_folder_gives_the_official_score(year, name, labels):
    expected = challenge(year, name)
    assert official("--labels", labels) == expected
    assert figures("result.csv")[0] == ["3DPrinter"]


@needs_real_data
@pytest.mark.parametrize("below", ["", "ground_truth_data"])
def test_the_real_evaluators_folder(below):
    root, rng, terms = REAL / "scores/evaluator-2023", np.random.default_rng(0), []
    for path in sorted(root.glob("ground_truth_data/*")):
        truth, domains = (
            dict(row.split(",") for row in file.read_text().split())
            for file in (path, root / "ground_truth_domain" / path.name)
        )
        labels, target = np.array([[truth[clip], domains[clip]] for clip in truth], dtype=int).T
        scores = rng.normal(size=len(truth)) + labels + target
        terms += official_terms(2023, scores, labels, target == 1)
        stem = path.stem.replace("ground_truth_", "anomaly_score_DCASE2023T2")
        write_shuffled("s", f"{stem}_seed13711_id(0_)_Eval.csv", truth, scores)
    assert len(terms) == 21
    assert official("--labels", root / below) == harmonic_mean(terms)


def test_the_baselines_name_for_2020_gives_no_official_score(tmp_path):
    name = "anomaly_score_DCASE2020T2fan_section_00_test_seed13711_id(0_2_4_6_).csv"
    printed = cli("evaluate", write(tmp_path / "s", CLEAN, name))
    assert ["fan", "00", "0.833333", "0.736842"] in map(str.split, printed.splitlines())
    assert "official" not in printed.lower()


@pytest.mark.parametrize(
    ("copy", "message"),
    [
        ("DCASE2024T2fan_section_03_test_seed2_Eval", "are two seeds of fan section 03"),
        ("Fan_section_03_test", "both score fan section 03"),
    ],
)
def test_a_section_has_one_score_file(copy, message):
    challenge(2024, "DCASE2024T2{machine}_{section}_test_seed1_Eval", ["fan"])
    shutil.copy(min(Path("s").iterdir()), f"s/anomaly_score_{copy}.csv")
    assert message in cli_error("evaluate", "s", "--labels", "ev")


def test_two_years_of_one_machine_are_not_mixed(tmp_path):
    challenge(2022, machines=["fan"])
    write(tmp_path / "s", CLEAN)
    assert "from another year's challenge" in cli_error("evaluate", "s", "--labels", "ev")


def test_a_machine_that_two_spellings_of_the_labels_fit_is_refused(tmp_path):
    write(tmp_path, "Fan\nid_00_0.wav,1\nFAN\nid_00_0.wav,0\n", "eval_data_list.csv")
    assert "could be of Fan or FAN" in cli_error("evaluate", write(tmp_path / "s", CLEAN))


@pytest.mark.parametrize("year", [2021, 2022])
def test_there_is_no_official_score_without_both_domains(year):
    challenge(year)
    if year == 2021:
        Path("s/anomaly_score_ToyCar_section_04_target_test.csv").unlink()
    else:
        Path("ev/ground_truth_domain/ground_truth_ToyCar_section_04_test.csv").unlink()
    printed = cli("evaluate", "s", "--labels", "ev", "--csv", "result.csv")
    assert "No official score, for want of clips of both domains: ToyCar 04." in printed
    assert "harmonic" not in printed
    assert "official" not in Path("result.csv").read_text()


@pytest.mark.parametrize(
    "form",
    [
        *(FORMS[name] for name in ("crlf", "byte-order mark", "header", "an empty column")),
        lambda text: text.replace(",1", ",1.00E+00").replace(",0", ",0.0"),
    ],
)
def test_ground_truth_reads_the_same_however_it_was_saved(form):
    expected = challenge(2022)
    for path in Path("ev").glob("*/*"):
        write(path.parent, form(path.read_text()), path.name)
    assert official("--labels", "ev") == expected


@pytest.mark.parametrize(
    ("folder", "spoil", "message"),
    [
        ("data", lambda rows: [rows[0][:-1] + "2", *rows[1:]], "line 1: expected 0 or 1 after"),
        ("data", lambda rows: [*rows, rows[0]], "is repeated from"),
        ("data", lambda rows: rows[1:], "lacks a row for section_03_"),
        ("domain", lambda rows: rows[1:], "lacks a row for section_03_"),
        ("domain", lambda rows: [], "has no rows"),
    ],
)
def test_bad_ground_truth_is_named(folder, spoil, message):
    challenge(2022)
    path = Path(f"ev/ground_truth_{folder}/ground_truth_ToyCar_section_03_test.csv")
    path.write_text("\n".join(spoil(path.read_text().split())))
    error = cli_error("evaluate", "s", "--labels", "ev")
    assert error.startswith(f"error: {path}")
    assert message in error


def test_labels_that_are_none_are_refused(tmp_path):
    write(tmp_path / "s", CLEAN)
    assert "s is not an evaluator's folder" in cli_error("evaluate", "s", "--labels", "s")
    write(tmp_path, "", "empty.csv")
    assert "empty.csv has no labels" in cli_error("evaluate", "s", "--labels", "empty.csv")


def submit(machine, **ids):
    """Write score files as `submit` does, from clips' names and scores."""
    rows = [(key.removeprefix("id_"), *row) for key, own in ids.items() for row in own]
    clips = tuple(
        Clip(path=name, machine=machine, id=id, split="test", anomalous=None)
        for id, name, _ in rows
    )
    table = ClipTable(data="made up", synthetic=True, machine=machine, clips=clips)
    write_official(Path("s"), [(table, np.array([float(score) for *_, score in rows]), None)])


def test_the_labelled_ids_of_a_submission_are_measured_and_the_others_named():
    hidden = [(f"id_01_{number:08}.wav", number) for number in range(4)]
    submit("pump", id_01=hidden)
    submit("press", id_left=[("monday.wav", 1), ("tuesday.wav", 2)])
    assert "--labels" in cli_error("evaluate", "s")
    submit("fan", id_00=ROWS, id_01=hidden, id_02=[("normal_id_02_00000000.wav", 1)])
    printed = cli("evaluate", "s", "--csv", "result.csv")
    assert "want of labels (see --labels): fan 01, press left, pump 01." in printed
    assert "want of normal or anomalous clips: fan 02." in printed
    truth = [name[0] == "a" for name, _ in ROWS], [float(score) for _, score in ROWS]
    areas = [roc_auc_score(*truth, max_fpr=max_fpr) for max_fpr in (None, 0.1)]
    assert figures("result.csv")[2:] == [["00", *areas], ["Average", *areas], []]


def test_another_years_labels_are_an_error_that_names_the_option():
    challenge(2022, machines=["fan"])
    shutil.move("ev", "old")
    shutil.rmtree("s")
    challenge(2023)
    assert "which covers fan. Give --labels" in cli_error("evaluate", "s", "--labels", "old")


@pytest.mark.parametrize("link", [None, Path.symlink_to, Path.hardlink_to])
@pytest.mark.parametrize(
    ("target", "labels"),
    [
        (f"s/{NAME}", ()),
        ("eval_data_list.csv", ()),
        ("mine.csv", ("--labels", "mine.csv")),
        ("ev/README.txt", ("--labels", "ev")),
        ("ev/ground_truth_data/ground_truth_ToyCar_section_03_test.csv", ("--labels", "ev")),
        (
            "ev/ground_truth_domain/ground_truth_ToyCar_section_03_test.csv",
            ("--labels", "ev/ground_truth_data"),
        ),
    ],
)
def test_the_result_never_replaces_an_input(tmp_path, capsys, target, labels, link):
    challenge(2022)
    write(tmp_path / "s", CLEAN)
    for name in ("eval_data_list.csv", "mine.csv", "ev/README.txt"):
        write(tmp_path, "pump\nid_01_0.wav,1\n", name)
    if link:
        link(Path("link.csv"), target)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    with pytest.raises(SystemExit) as stop:
        main(["evaluate", "s", *labels, "--csv", "link.csv" if link else target])
    assert f"would overwrite {target}" in stop.value.code
    assert not capsys.readouterr().out
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_an_earlier_result_beside_the_inputs_is_replaced(tmp_path):
    expected = challenge(2022)
    write(tmp_path / "s", "old", "result.csv")
    cli("evaluate", "s", "--labels", "ev", "--csv", "s/result.csv")
    assert figures("s/result.csv")[-1] == ["official score", expected]
