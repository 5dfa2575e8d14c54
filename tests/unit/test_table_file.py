"""Users' tables, as programs and spreadsheets save them."""

import csv
import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from asdsweep.data.table_file import Row, lists_files, read_table_file
from asdsweep.errors import UserError

CLEAN = "machine,id,rms,peak\npump,00,0.5,-2\nfan,01,1.25,3e2\n"


def saved(text, name="t.csv"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text.encode() if isinstance(text, str) else text)
    return Path(name)


def parquet(**columns):
    pq.write_table(pa.table(columns), "t.parquet", row_group_size=2)
    return Path("t.parquet")


def test_known_columns_describe_the_row_and_numbers_are_its_vector():
    table = read_table_file(
        saved(
            ",Unnamed: 0, Machine ,ID,Label,split,domain,recording,time,note,RMS\n\n"
            '0,0,pump,00,NOK,Validation,Target,7,1700000000,"two\nlines",0.5\n'
            "1,1,pump,02,,,,,1700000010,,2\n"
        )
    )
    assert table.rows[0] == Row(
        where="t.csv, line 3",
        path=None,
        machine="pump",
        id="00",
        anomalous=True,
        split="test",
        domain="target",
        recording="7",
    )
    assert (table.rows[1].where, table.rows[1].anomalous) == ("t.csv, line 5", None)
    assert (table.labelled, table.columns, table.ignored) == (True, ("RMS",), ("time", "note"))
    assert (table.vectors.dtype, table.vectors.tolist()) == (np.float32, [[0.5], [2]])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffsep=|\r\n" + CLEAN.replace(",", "|").replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ",").replace("-", "−"),
        CLEAN.replace(",", " , ").replace("pump", '"pump"'),
        CLEAN.replace("\n", ",,\n,,,,,\n\n"),
        "Pumps; March\nmachine,pump\n\n" + CLEAN,
        CLEAN.replace("fan", "machine,id,rms,peak\nfan"),
        CLEAN + "Total,,1.75,298",
    ],
)
def test_a_spreadsheets_habits_change_nothing(text):
    table = read_table_file(saved(text))
    assert [(row.machine, row.id) for row in table.rows] == [("pump", "00"), ("fan", "01")]
    assert (table.columns, table.vectors.tolist()) == (("rms", "peak"), [[0.5, -2], [1.25, 300]])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    vectors=arrays(
        np.float32,
        array_shapes(min_dims=2, max_dims=2),
        elements=st.floats(allow_nan=False, allow_infinity=False, width=32),
    ),
    delimiter=st.sampled_from(",;\t"),
    mark=st.sampled_from(".,"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
    title=st.sampled_from([[], ["Pumps, hall 2; March"]]),
    prefix=st.sampled_from(["", "x"]),
)
def test_vectors_come_back(vectors, delimiter, mark, quoting, ending, encoding, title, prefix):
    names = [f"{prefix}{index}" for index in range(vectors.shape[1])]
    rows = [["00", *(f"{value:.9g}".replace(".", mark) for value in row)] for row in vectors]
    rows.append(["01", *[f"0{mark}5"] * len(names)])  # shows what the mark means
    with open("t.csv", "w", newline="", encoding=encoding) as file:
        writer = csv.writer(file, delimiter=delimiter, quoting=quoting, lineterminator=ending)
        writer.writerows([title, ["id", *names], *rows])
    table = read_table_file(Path("t.csv"))
    assert table.columns == tuple(names)
    np.testing.assert_array_equal(table.vectors[:-1], vectors)


def test_pandas_names_for_columns_are_a_header():
    table = read_table_file(saved(",0,1\n0,1,2\n1,3,4\n"))
    assert (table.columns, table.vectors.tolist()) == (("0", "1"), [[1, 2], [3, 4]])
    assert read_table_file(saved(",0,1\n0,1,0\n"), ["0", "1"]).vectors.tolist() == [[1, 0]]


def test_labels():
    words = ["0", "0.0", "FALSE", "ok", "1", "1,0", "True", "Anomaly"]
    table = read_table_file(saved("label;x\n" + "".join(f"{word};1\n" for word in words)))
    assert [row.anomalous for row in table.rows] == [False] * 4 + [True] * 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        ("a,b\n,\n", "no rows"),
        ("1.5,2\n3,4\n", "no header"),
        ("Pumps,,\npump,1.5,2\npump,3,4\n", "no header"),
        ("id,x\nSüd,1\n".encode("cp1252"), "Save it as CSV in UTF-8"),
        ('x,note\n1,"open\n2,b\n', "line 2: a quote is never closed"),
        ("a,b\n1,5,2,5\n", "line 2 has 4 cells, but the header has 2"),
        ("a,A\n1,2\n", "2 columns named 'a'"),
        ("a,b\n1,2\n3\n", "line 3: the cell in column 'b' is empty"),
        ("a\n1\n\nn/a\n", "line 4: 'n/a' in column 'a'"),
        ("a\nNaN\ninf\n", "line 2: 'NaN' in column 'a'"),
        ("a\n1e39\n", "'1e39' in column 'a' is too large"),
        ("a;b\n1.234,5;1\n", "'1.234,5' in column 'a'"),
        ("a,b\n12%,1\n", "'12%' in column 'a'"),
        ("a;b\n0,5;1\n2;0.5\n", "line 3: '0.5' in column 'b' mixes"),
        ('a,b\n987,1\n"1,234",2\n', "line 3: '1,234' .* thousands"),
        ("a;b\n987;1\n1.234;2\n", "line 3: '1.234' .* thousands"),
        ("label,a\n-1,2\n", "line 2: '-1' is not a label. Write 0"),
        ("split,a\nholdout,2\n", "'holdout' is not a split"),
        ("domain,a\nhall,2\n", "'hall' is not a domain"),
        ("machine,a\npump,1\n,2\n", "line 3: the machine is empty"),
        ("path,id\n,00\n", "line 2: the path is empty"),
        ("Is_Anomaly,a\n0,2\n", "'Is_Anomaly' looks like a label"),
        ("filename,id\na.wav,00\n", "'filename' lists sound files, rename it to path"),
    ],
)
def test_errors_name_the_cause(text, message):
    with pytest.raises(UserError, match=message):
        read_table_file(saved(text))


@pytest.mark.parametrize("read", [read_table_file, lists_files])
def test_what_is_no_table(read):
    os.mkdir("folder.csv")
    os.mkfifo("pipe.csv")
    saved(CLEAN, "text.parquet")
    for name in ("missing.csv", "folder.csv", "pipe.csv", "text.parquet"):
        with pytest.raises(UserError, match=name):
            read(Path(name))


def test_paths_start_at_the_table_or_else_the_working_folder(tmp_path):
    for name in ("both.wav", "lists/both.wav", "sounds/here.wav"):
        saved("", name)
    path = saved("Clips\nPath,rpm\nboth.wav,1\nsounds\\here.wav,\ngone.wav,x\n", "lists/t.csv")
    table = read_table_file(path)
    expected = ["lists/both.wav", "sounds/here.wav", "lists/gone.wav"]
    assert [row.path for row in table.rows] == [tmp_path / name for name in expected]
    assert (table.columns, table.vectors.shape, table.ignored) == ((), (3, 0), ("rpm",))
    assert read_table_file(path, ()).rows == table.rows
    assert lists_files(path)
    assert lists_files(parquet(path=["a.wav"]))
    assert not lists_files(saved(CLEAN))


def test_given_columns_are_found_by_name_and_nothing_else_is_checked():
    path = saved("id,B,label,y,y,gaps, a\n00,1,-1,0,0,,2\n00,3,?,1,1,5,4\n")
    table = read_table_file(path, ["A", "b"])
    assert (table.columns, table.vectors.tolist()) == (("A", "b"), [[2, 1], [4, 3]])
    with pytest.raises(UserError, match="no column 'c'"):
        read_table_file(path, ["a", "c"])
    with pytest.raises(UserError, match="no column 'path'"):
        read_table_file(path, ())


@pytest.mark.parametrize("kind", [pa.list_(pa.float64()), pa.large_list(pa.float32())])
def test_parquet(kind):
    table = read_table_file(
        parquet(
            machine=pa.array(["pump", None, "fan"]).dictionary_encode(),
            id=[3.0, None, 4.0],
            label=[True, None, False],
            e=pa.array([[0.5, 1], None, [2, 3]], kind),
            rpm=[2**60, None, 900],
            tags=[["a"], None, []],
            __index_level_0__=[7, None, 9],
        )
    )
    assert [(row.where, row.machine, row.id, row.anomalous) for row in table.rows] == [
        ("t.parquet, row 1", "pump", "3", True),
        ("t.parquet, row 3", "fan", "4", False),
    ]
    assert (table.columns, table.ignored) == (("e_0", "e_1", "rpm"), ("tags",))
    assert table.vectors.tolist() == [[0.5, 1, 2**60], [2, 3, 900]]


def test_gaps_in_parquet_matter_only_in_the_vector():
    lists = pa.array([[1, 2]] * 3, pa.list_(pa.float32(), 2))
    path = parquet(e=lists, uneven=[[1, 2], [3], [4, 5]], gap=[1, 2, None])
    assert read_table_file(path, ["e_1"]).vectors.tolist() == [[2]] * 3
    with pytest.raises(UserError, match="row 2: the list in column 'uneven' is 1 long"):
        read_table_file(path)
    with pytest.raises(UserError, match="row 3: the cell in column 'gap' is empty"):
        read_table_file(path, ["gap"])
