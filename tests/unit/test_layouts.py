import shutil
import zlib
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
import soundfile
from helpers import REAL, needs_real_data, sound
from hypothesis import given
from hypothesis import strategies as st

from asdsweep.data.clips import Clip
from asdsweep.data.folder_names import Patterns
from asdsweep.data.layouts import find_clips
from asdsweep.data.source import Folder
from asdsweep.data.splits import draw_splits
from asdsweep.errors import UserError
from asdsweep.workspace.out import Workspace


def make(base, *names):
    for name in names:
        sound(base / name, zlib.crc32(name.encode()), 0.1, format="WAV")


def read(root, **patterns):
    return [
        (c.machine, c.id, c.split, c.anomalous)
        for c in find_clips([root], None, Patterns(**patterns))[0]
    ]


@pytest.mark.parametrize(
    ("name", "roots", "expected"),
    [
        ("d/fan/train/normal_id_02_0.wav", "d d/fan d/fan/train", ("fan", "02", "train", False)),
        ("d/fan/test/anomaly_id_02_0.WAV", ". d", ("fan", "02", "test", True)),
        ("d/fan/test/id_01_0.wav", "d", ("fan", "01", "test", None)),
        ("id_99/fan/test/normal_id_04_0.wav", ". id_99", ("fan", "04", "test", False)),
        ("0dB_fan/fan/id_06/normal/0.wav", ". 0dB_fan/fan/id_06", ("fan", "06", None, False)),
        ("m/fan/id_06/abnormal/0.wav", "m m/fan", ("fan", "06", "test", True)),
        ("press/Normal/a.flac", "press press/Normal", ("press", "press", None, False)),
        ("press/anomaly/may/a.wav", "press", ("press", "press", "test", True)),
        ("press/a.wav", "press", ("press", "press", None, False)),
        ("press/Süd,2/normal/a.wav", ". press", ("press", "Süd,2", None, False)),
        ("press/left/a.wav", ". press", ("press", "left", None, False)),
        ("anomaly/press/left/a.wav", "anomaly/press", ("press", "left", None, False)),
        ("press/test/normal/a.wav", "press", ("press", "press", "test", False)),
        ("press/left/train/a.wav", "press", ("press", "left", "train", False)),
    ],
)
def test_a_clip_is_placed_from_any_level(tmp_path, name, roots, expected):
    make(tmp_path, name)
    for root in roots.split():
        assert read(tmp_path / root) == [expected]


NORMAL, FAULT = (None, False), ("test", True)
TOY = "ToyCar/case1/{}/1100010001_ToyCar_case1_{}_IND_ch{}_0001.wav"


@pytest.mark.parametrize(
    "layout",
    [
        {"OK/a.wav": ("p", "p", *NORMAL), "NG/crack/b.wav": ("p", "p", *FAULT)},
        {"iO/a.wav": ("p", "p", *NORMAL), "niO/b.wav": ("p", "p", *FAULT)},
        {"l/i.O./a.wav": ("p", "l", *NORMAL), "l/not_ok/b.wav": ("p", "l", *FAULT)},
        {
            "train/good/a.wav": ("p", "p", "train", False),
            "test/good/b.wav": ("p", "p", "test", False),
            "test/crack/c.wav": ("p", "p", *FAULT),
            "test/unknown/d.wav": ("p", "p", "test", None),
            "test/2026-03-02/e.wav": ("p", "p", "test", None),
        },
        {
            "normal/left/a.wav": ("p", "left", *NORMAL),
            "normal/right/b.wav": ("p", "right", *NORMAL),
            "anomaly/left/crack/c.wav": ("p", "left", *FAULT),
        },
        {"normal/l/a.wav": ("p", "l", *NORMAL), "normal/r/b.wav": ("p", "r", *NORMAL)},
        {"normal/fan/l/a.wav": ("fan", "l", *NORMAL), "bad/fan/l/b.wav": ("fan", "l", *FAULT)},
        {"train/l/a.wav": ("p", "l", "train", False), "test/l/b.wav": ("p", "l", "test", None)},
        {"normal/monday/a.wav": ("p", "p", *NORMAL), "normal/day 2/b.wav": ("p", "p", *NORMAL)},
        {"normal/quiet/a.wav": ("p", "p", *NORMAL), "anomaly/crack/b.wav": ("p", "p", *FAULT)},
        {"l/2026/03/02/a.wav": ("p", "l", *NORMAL), "l/2026-03-03/b.wav": ("p", "l", *NORMAL)},
        {"normal/l/a.wav": ("p", "l", *NORMAL), "bad/crack/l/b.wav": ("p", "l", *FAULT)},
        {"day1/l/normal/a.wav": ("p", "l", *NORMAL), "day2/l/normal/b.wav": ("p", "l", *NORMAL)},
        {"id_00/2026/03/02/a.wav": ("p", "00", *NORMAL)},
        {
            "north/pumps/p1/a.wav": ("pumps", "north_p1", *NORMAL),
            "north/pumps/p2/a.wav": ("pumps", "p2", *NORMAL),
            "south/pumps/p1/a.wav": ("pumps", "south_p1", *NORMAL),
        },
        {
            TOY.format("NormalSound_IND", "normal", 1): ("ToyCar", "case1", *NORMAL),
            TOY.format("NormalSound_IND", "normal", 2): None,
            TOY.format("AnomalousSound_IND", "ab01", 1): ("ToyCar", "case1", *FAULT),
            "ToyCar/EnvironmentalNoise_CNT/noise.wav": None,
        },
    ],
    ids=lambda layout: next(iter(layout)),
)
def test_the_common_conventions(tmp_path, layout):
    make(tmp_path / "p", *layout)
    assert read(tmp_path / "p") == [
        layout[name] for name in sorted(layout, key=Path) if layout[name]
    ]


def test_patterns_name_any_other_convention(tmp_path):
    make(tmp_path, "p/l/Gut/a.wav", "p/l/schlecht/b.wav", "q/a.wav", "q/b_NG.wav")
    assert read(tmp_path / "p", normal=["gut"], anomaly=["schl*"]) == [
        ("p", "l", *NORMAL),
        ("p", "l", *FAULT),
    ]
    assert read(tmp_path / "q", anomaly=["*_ng"]) == [("q", "q", *NORMAL), ("q", "q", *FAULT)]
    with pytest.raises(UserError, match=r"data\.anomaly=schlect fits the name of no"):
        read(tmp_path / "p", anomaly=["schlect"])
    make(tmp_path, "Good/normal/a.wav", "Good/abnormal/b.wav")
    assert read(tmp_path / "Good") == [("Good", "Good", *FAULT), ("Good", "Good", *NORMAL)]
    for pattern in ("*normal*", "*.wav"):
        with pytest.raises(UserError, match="Narrow the pattern"):
            read(tmp_path / "Good", normal=[pattern])
    with pytest.raises(UserError, match="fits both"):
        read(tmp_path / "p", normal=["*t"], anomaly=["schlecht"])


def test_copies_of_a_fault_count_once_in_any_container(tmp_path):
    make(tmp_path / "p", *(f"normal/{n}.wav" for n in range(10)), "anomaly/0.wav")
    for name in ("1.wav", "2.flac", "3.aiff", "4.w64"):
        soundfile.write(
            f"p/anomaly/{name}", soundfile.read("p/anomaly/0.wav", dtype="int16")[0], 16000
        )
    (loaded,) = Folder(root="p").load((), Workspace.at("out"), 16000)
    assert (loaded.table.anomalous.sum(), loaded.table.measurable) == (1, False)


def test_litter_and_link_loops_are_passed_over(tmp_path):
    root = tmp_path / "p"
    make(root, "normal/a.wav", "normal/._a.wav", "__MACOSX/normal/a.wav", "normal/notes.txt")
    make(tmp_path, "elsewhere/b.wav")
    (root / "anomaly").symlink_to(tmp_path / "elsewhere")
    (root / "normal" / "loop").symlink_to(root)
    assert read(root) == [("p", "p", "test", True), ("p", "p", None, False)]


def test_noise_levels_of_mimii_stay_apart(tmp_path):
    make(tmp_path, "-6_dB_fan/fan/id_00/normal/0.wav", "0_dB_fan/fan/id_00/normal/0.wav")
    assert [machine for machine, *_ in read(tmp_path)] == ["fan_-6_dB", "fan_0_dB"]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["normal/a.wav", "broken/b.wav"], "can't tell whether .*b.wav is normal"),
        (["anomaly/a.wav", "b.wav"], "can't tell whether .*b.wav is normal"),
        (["a.wav", "anomaly_id_00_1.wav"], "is named like a fault"),
        (["left/a.wav", "bearing_fault/b.wav"], "bearing_fault/b.wav is named like a fault"),
        (["train/a.wav", "test/crack/b.wav"], "can't tell whether .*b.wav is normal"),
        (["train/good/a.wav", "train/crack/b.wav"], "can't tell whether .*b.wav is normal"),
        (["OK/a.wav", "kaputt/deep/b.wav"], "can't tell whether .*b.wav is normal"),
        (["left/a.wav", "broken/may/x/b.wav"], "is named like a fault"),
        (["normal/anomaly/a.wav"], "for normal clips and in one for faults"),
        (["normal/l/a.wav", "bad/l/b.wav", "bad/crack/c.wav"], "which unit .*c.wav is of"),
        (["train/good/a.wav", "test/good_day2/b.wav"], "can't tell whether .*b.wav is normal"),
        (["notes.txt"], "(?s)no sound files.*raw MIMII"),
    ],
)
def test_a_doubtful_layout_is_refused(tmp_path, names, message):
    make(tmp_path, *names)
    with pytest.raises(UserError, match=message):
        read(tmp_path)


def test_several_roots_make_one_table(tmp_path):
    make(tmp_path, "dev/fan/train/normal_id_00_0.wav", "eval/fan/train/normal_id_01_0.wav")
    (loaded,) = Folder(root=("dev", "eval", "dev/fan")).load((), Workspace.at("out"), 16000)
    assert [clip.id for clip in loaded.table.clips] == ["00", "01"]


def test_an_id_without_training_clips_is_refused(tmp_path):
    make(tmp_path, "d/fan/train/normal_id_00_0.wav", "d/fan/test/normal_id_07_0.wav")
    with pytest.raises(UserError, match="fan ID 07 has no normal training clips"):
        Folder(root="d").load((), Workspace.at("out"), 16000)
    make(tmp_path, "d/fan/test/id_01_0.wav")
    with pytest.raises(UserError, match="Add the additional training set"):
        Folder(root="d").load((), Workspace.at("out"), 16000)


def test_copies_never_straddle_a_split(tmp_path):
    make(tmp_path / "p", *(f"normal/{n}.wav" for n in range(10)), "anomaly/real.wav")
    for n in range(10):
        shutil.copy(f"p/normal/{n}.wav", f"p/normal/copy {n}.wav")
    shutil.copy("p/normal/3.wav", "p/anomaly/copy.wav")
    (loaded,) = Folder(root="p").load((), Workspace.at("out"), 16000)
    assert len({clip.digest for clip in loaded.table.clips}) == len(loaded.table.clips) == 10
    assert Counter(loaded.left_out.values()) == {"copy": 9, "both labels": 3}


@given(st.lists(st.integers(1, 40), min_size=1, max_size=3), st.integers(0, 9), st.randoms())
def test_the_split_ignores_faults_and_order(sizes, faults, random):
    def clips(count, id, anomalous):
        split = "test" if anomalous else None
        return [
            Clip(
                path=f"/{id}/{anomalous}/{n}.wav",
                machine="m",
                id=id,
                split=split,
                anomalous=anomalous,
            )
            for n in range(count)
        ]

    normals = [clip for id, size in enumerate(sizes) for clip in clips(size, str(id), False)]
    mixed = normals + clips(faults, "0", True)
    random.shuffle(mixed)
    drawn = draw_splits(normals, 0.2, 0.1, seed=0)
    with_faults = draw_splits(mixed, 0.2, 0.1, seed=0)
    assert [c for c in with_faults if c.split == "train"] == [
        c for c in drawn if c.split == "train"
    ]
    assert any(c.split == "test" and not c.anomalous for c in with_faults) == (
        faults >= 5 and max(sizes) >= 3
    )
    counts = Counter((clip.id, clip.split) for clip in drawn)
    for id, size in enumerate(sizes):
        assert counts[str(id), "train"] >= max(1, 0.7 * size - 2)
        assert bool(counts[str(id), "holdout"]) == (size >= 2)


def recording(name, seconds):
    return Clip(
        path=name, machine="m", id="a", split=None, anomalous=False, digest=name, seconds=seconds
    )


def cut(whole, seconds):
    starts = range(0, int(whole.seconds) - seconds + 1, seconds)
    pieces = [
        replace(whole, start=s, seconds=seconds, digest=f"{whole.digest}@{s}") for s in starts
    ]
    return pieces if whole.seconds > 2 * seconds else [whole]


def test_one_long_recording_is_split_into_blocks_with_gaps():
    drawn = draw_splits(cut(recording("/a.wav", 605), 10), 0.2, 0.1, seed=0)
    starts = {s: [clip.start for clip in drawn if clip.split == s] for s in ("train", "holdout")}
    assert starts["train"] == list(range(0, 400, 10))
    assert starts["holdout"] == [*range(410, 530, 10), *range(540, 600, 10)]
    assert len({clip.digest for clip in drawn}) == len(drawn)


@given(st.lists(st.integers(5, 300), min_size=2, max_size=8), st.integers(0, 9))
def test_several_recordings_are_split_whole_and_the_longest_trains(lengths, seed):
    clips = [clip for n, s in enumerate(lengths) for clip in cut(recording(f"/{n}.wav", s), 10)]
    drawn = draw_splits(clips, 0.2, 0.1, seed)
    assert len(drawn) == len(clips)
    assert len({(clip.path, clip.split == "train") for clip in drawn}) == len(lengths)
    trained = Counter(clip.path for clip in drawn if clip.split == "train")
    assert max(trained.values()) == max(Counter(clip.path for clip in clips).values())


@needs_real_data
def test_the_real_sets_have_their_documented_counts():
    def counts(name):
        tables = [
            each.table
            for each in Folder(root=str(REAL / name)).load((), Workspace.at("out"), 16000)
        ]
        return Counter((t.machine, c.split, c.anomalous) for t in tables for c in t.clips)

    assert counts("toycar") == {
        ("ToyCar", "train", False): 720,
        ("ToyCar", "holdout", False): 80,
        ("ToyCar", "test", False): 300,
        ("ToyCar", "test", True): 539,
    }
    sizes = {("train", False): 28, ("holdout", False): 4, ("test", False): 8, ("test", True): 20}
    assert counts("mimii") == {(m, *k): n for m in ("pump", "valve") for k, n in sizes.items()}


@pytest.mark.parametrize("recordings", [2, 3, 6])
def test_of_a_few_long_recordings_one_gives_the_held_out_and_the_test_clips(recordings):
    clips = [clip for n in range(recordings) for clip in cut(recording(f"/{n}.wav", 90), 10)]
    faults = [replace(recording(f"/f{n}.wav", 10), split="test", anomalous=True) for n in range(5)]
    drawn = Counter(c.split for c in draw_splits(clips + faults, 0.2, 0.1, 0) if not c.anomalous)
    assert drawn == {"train": 9 * (recordings - 1), "holdout": 3, "test": 6}


def test_dropouts_are_left_out_unless_they_are_the_rule(tmp_path):
    def left_out(*gaps):
        samples = soundfile.read(sound(tmp_path / "p/a.wav", seconds=60))[0]
        for start, end in gaps:
            samples[round(16000 * start) : round(16000 * end)] = 0
        soundfile.write("p/a.wav", samples, 16000)
        (loaded,) = Folder(root="p").load((), Workspace.at("out"), 16000)
        return [clip.start for clip in loaded.left_out]

    assert left_out() == []
    assert left_out((12, 12.2), (49, 51)) == [10, 40, 50]
    assert left_out((0, 10), *((t, t + 1) for t in range(15, 60, 10))) == [0]
