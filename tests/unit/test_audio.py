"""A recording is what decodes. libsndfile, which wrote most of these files, is the oracle."""

import io
import os
import struct
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from helpers import REAL, needs_real_data, sound
from hypothesis import given
from hypothesis import strategies as st

from asdsweep.data.audio import open_audio
from asdsweep.data.samples import as_floats, stretches
from asdsweep.data.scan import scan
from asdsweep.errors import UserError

CONTAINERS = ["WAV", "RF64", "W64", "AIFF", "CAF", "FLAC", "OGG", "MP3", "AU"]


def decode(path):
    with open_audio(Path(path)) as recording:
        samples = as_floats(np.concatenate(list(recording.blocks())))
    return samples, recording.rate, recording.oddity


def encode(path, codec, seconds=4, tracks=1, **options):
    samples = np.random.default_rng(0).normal(0, 0.05, (1, 48000 * seconds)).astype("f4")
    with av.open(str(path), "w", options=options) as file:
        streams = [file.add_stream(codec, 48000, layout="mono") for _ in range(tracks)]
        frame = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
        frame.sample_rate, frame.pts = 48000, 0
        for stream in streams:
            file.mux([*stream.encode(frame), *stream.encode(None)])
    return path


@needs_real_data
def test_each_odd_file_is_read_to_its_end():
    files = scan(REAL / "odd-files").files
    assert len(files) == 7
    for path in files:
        samples, rate, oddity = decode(path)
        assert len(samples) / rate == pytest.approx(int(path.name.split("s-")[0]), abs=0.15)
        assert bool(oddity) == ("header-says" in path.name or "44-over" in path.name)


@pytest.mark.parametrize(
    ("container", "subtype", "channels"),
    [
        *(("WAV", each, 2) for each in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")),
        *(("WAV", each, 1) for each in ("ULAW", "ALAW", "GSM610", "MS_ADPCM")),
        *((each, "PCM_24", 8) for each in ("WAVEX", "RF64", "W64", "AIFF", "CAF", "FLAC", "AU")),
        ("AIFF", "FLOAT", 1),
        ("OGG", "VORBIS", 2),
    ],
)
def test_samples_equal_libsndfiles(container, subtype, channels):
    noise = np.random.default_rng(0).normal(0, 0.1, (32000, channels))
    soundfile.write("a", noise, 16000, subtype, format=container)
    samples, rate, oddity = decode("a")
    with soundfile.SoundFile("a") as file:
        expected = file.read(file.frames, "float32", always_2d=True)
    assert (rate, oddity) == (16000, None)
    tolerance = 2e-2 if subtype == "MS_ADPCM" else 1e-6  # the two round its steps differently
    np.testing.assert_allclose(samples[:32000], expected[:32000], atol=tolerance)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("kept", [0.5, 0.9])
def test_a_file_that_is_cut_off_is_named(tmp_path, container, kept):
    path = sound(tmp_path / "a", seconds=6, format=container)
    assert len(decode(path)[0]) == 96000
    os.truncate(path, int(kept * path.stat().st_size))
    with pytest.raises(UserError, match="is cut off"):
        decode(path)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [("a.m4a", "aac", {"movflags": "faststart"}), ("a.m4a", "aac", {}), ("a.webm", "libopus", {})],
)
def test_phones_files_are_read_and_named_if_cut_off(tmp_path, name, codec, options):
    path = encode(tmp_path / name, codec, **options)
    assert len(decode(path)[0]) / 48000 == pytest.approx(4, abs=0.05)
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(UserError, match="is cut off"):
        decode(path)


@pytest.mark.parametrize("size", [0, 2000, 32044, 0x7FFFF000, 0x80000000, 0xFFFFFFFF])
def test_a_wav_is_read_whole_whatever_size_it_states(tmp_path, size):
    path = sound(tmp_path / "a.wav")
    expected, data = decode(path)[0], bytearray(path.read_bytes())
    data[40:44] = struct.pack("<I", size)
    path.write_bytes(data + b"\1" * (size > 40000))  # and half a sample
    samples, _, oddity = decode(path)
    np.testing.assert_array_equal(samples, expected)
    assert bool(oddity) == (size in (2000, 32044))


def test_a_stale_header_that_cant_be_read_past_is_named(tmp_path):
    path = sound(tmp_path / "a.aiff")
    path.write_bytes(path.read_bytes() + np.random.default_rng(0).bytes(32000))
    with pytest.raises(UserError, match=r"holds more sound than the 1\.0 s that its header says"):
        decode(path)


@pytest.mark.parametrize(
    "tail",
    [
        b"LIST" + struct.pack("<I", 1012) + b"INFOICMT" + struct.pack("<I", 1000) + b"\xfc" * 1000,
        b"iXML"
        + struct.pack("<I", 999)
        + b"x" * 1000
        + b"bext"
        + struct.pack("<I", 600)
        + b"y" * 600,
        b"ID3" + b"\xff" * 3000,
        bytes(100_000),
    ],
    ids=["Latin-1 comment", "odd chunks", "tag", "zeros"],
)
def test_what_follows_the_sound_is_not_heard(tmp_path, tail):
    path = sound(tmp_path / "a.wav")
    expected = decode(path)[0]
    path.write_bytes(path.read_bytes() + tail)
    samples, _, oddity = decode(path)
    np.testing.assert_array_equal(samples, expected)
    assert oddity is None


def test_joined_mp3s_are_read_to_the_end_unless_the_rate_changes(tmp_path):
    first, other = (sound(tmp_path / f"{r}.mp3", seconds=3, rate=r) for r in (16000, 44100))
    Path("both.mp3").write_bytes(2 * first.read_bytes())
    assert len(decode("both.mp3")[0]) >= 6 * 16000
    Path("both.mp3").write_bytes(first.read_bytes() + other.read_bytes())
    with pytest.raises(UserError, match="changes its rate or channels at 0:00:03"):
        decode("both.mp3")


@pytest.mark.parametrize("name", ["a.wav", "a.aiff", "a.w64", "a.m4a"])
def test_files_that_were_joined_are_named(tmp_path, name):
    path = encode(tmp_path / name, "aac") if "m4a" in name else sound(tmp_path / name)
    path.write_bytes(2 * path.read_bytes())
    with pytest.raises(UserError, match="is several files joined"):
        decode(path)


def test_a_second_track_is_named(tmp_path):
    with pytest.raises(UserError, match="has several sound tracks"):
        decode(encode(tmp_path / "a.m4a", "aac", tracks=2))


def test_a_flac_with_a_hole_is_named(tmp_path):
    data = bytearray(sound(tmp_path / "a.flac", seconds=6).read_bytes())
    data[60_000:80_000] = bytes(20_000)
    Path("a.flac").write_bytes(data)
    with pytest.raises(UserError, match=r"is damaged|is cut off"):
        decode("a.flac")


def test_a_playlist_named_like_a_recording_opens_no_other_file(tmp_path):
    sound(tmp_path / "other.wav")
    Path("a.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(UserError, match="is not readable audio"):
        decode("a.wav")


@given(st.sampled_from(CONTAINERS), st.integers(0, 200), st.binary(min_size=1, max_size=8))
def test_a_garbled_header_gives_samples_or_a_message(tmp_path_factory, container, place, garbage):
    soundfile.write(buffer := io.BytesIO(), np.sin(np.arange(4000)) / 2, 16000, format=container)
    data = bytearray(buffer.getvalue())
    data[place : place + len(garbage)] = garbage
    (path := tmp_path_factory.getbasetemp() / "garbled").write_bytes(data)
    try:
        found = len(decode(path)[0])
    except UserError as error:
        found = str(error)
    assert found


@given(st.integers(1, 400), st.lists(st.integers(0, 400), max_size=6))
def test_pieces_dont_depend_on_the_blocks(length, cuts):
    samples = np.arange(length)[:, None]
    found = list(stretches(np.split(samples, sorted(cuts)), rate=10, seconds=5, whole=10))
    firsts = [*range(0, length - 49, 50), *[length - 50] * (length % 50 > 5)]
    expected = [[*range(n, n + 50)] for n in firsts] if length > 100 else [[*range(length)]]
    assert [each.samples[:, 0].tolist() for each in found] == expected
    assert [round(10 * (each.start or 0)) for each in found] == [each[0] for each in expected]


def test_a_scan_takes_rare_endings_and_counts_what_it_passes_over(tmp_path):
    for name in ("a.wave", "b.AIFC", "c.txt", "d.txt", "e.raw", ".hidden"):
        (tmp_path / name).touch()
    found = scan(tmp_path)
    assert [file.name for file in found.files] == ["a.wave", "b.AIFC"]
    assert "Passed over 3 files in .: .txt (2), .raw (1)." in found.note
