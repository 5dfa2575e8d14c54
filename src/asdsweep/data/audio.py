"""Decode a sound file from its start to its end, with FFmpeg.

Errors leave out the file's name; the caller puts it in front.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Literal

import av
import numpy as np
from av.container import InputContainer

from asdsweep.data.headers import Length, stated_length
from asdsweep.errors import UserError, require

_OPTIONS = {
    # FFmpeg goes by contents, and a playlist named .wav would have it open other files or hosts.
    "format_whitelist": "wav,w64,aiff,caf,au,flac,ogg,mp3,aac,mov,matroska,asf,amr,wv",
    "protocol_whitelist": "file",
    "max_probe_packets": "0",  # its search for surround sound in a WAV takes longer than decoding
}
_BLOCK = 1 << 20  # values that are decoded at a time
_TOLERANCE = 0.2  # seconds, by which a codec's padding may change a length
_CUT_OFF = "is cut off: it ends before its header says."
_UNOPENED: dict[Length | None, str] = {
    "cut off": _CUT_OFF,
    "unstated": "is not readable audio: its header lacks the length. Pipe it as WAV or FLAC.",
}


class Recording:
    """An open sound file."""

    def __init__(self, container: InputContainer, length: Length | None) -> None:
        require(container.streams.audio, "holds no sound.")
        self._container, self._length = container, length
        self._stream = container.streams.audio[0]
        require(self._stream.codec_context, "is not readable audio: its codec is unknown.")
        self._stream.codec_context.thread_count = 1
        self._lost: Literal["middle", "end"] | None = None  # where a packet didn't decode
        self._frames = self._decode()
        self._first = next(self._frames, None)
        if self._first is None:
            raise UserError("holds no samples.")
        self.rate: int = self._first.sample_rate
        require_rate(self.rate)
        self.oddity: str | None = None  # how it disagrees with its header, once it has been read

    def blocks(self) -> Iterator[np.ndarray]:
        """All that decodes, as (samples, channels). A file that is cut off raises after that."""
        assert self._first
        waiting, heard, first = av.AudioFifo(), 0, self._first
        frame: av.AudioFrame | None = first
        least = _BLOCK // first.layout.nb_channels
        while frame:
            frame.pts = None  # the queue would refuse a gap in the time stamps
            try:
                waiting.write(frame)
            except ValueError:
                when = timedelta(seconds=round((heard + waiting.samples) / self.rate))
                raise UserError(f"changes its rate or channels at {when}. Cut it there.") from None
            frame = next(self._frames, None)
            if (not frame or waiting.samples >= least) and (block := waiting.read()):
                heard += block.samples
                samples = block.to_ndarray()
                yield samples.T if block.format.is_planar else samples.reshape(block.samples, -1)
        self._check_length(heard / self.rate)

    def _decode(self) -> Iterator[av.AudioFrame]:
        try:
            for packet in self._container.demux(self._stream):
                try:
                    frames = packet.decode()
                except av.FFmpegError:
                    self._lost = self._lost or "end"
                    continue
                if self._lost and frames:
                    self._lost = "middle"
                yield from frames
        except av.FFmpegError:
            self._lost = "middle"

    def _check_length(self, seconds: float) -> None:
        kind, length, stated = self._container.format.name, self._length, self._stated_seconds()
        heard = f"{seconds:,.1f} s"
        require(length != "cut off" and seconds > stated - _TOLERANCE, _CUT_OFF)
        if kind != "mp3":  # which has tags between its frames
            require(self._lost != "middle", "is damaged: part of it doesn't decode.")
            # Where the bytes were checked, the last may be half a sample.
            require(length or not self._lost, "is cut off: its end doesn't decode.")
        require(
            length != "joined",
            f"is several files joined, and only the first {heard} can be read. Use them apart.",
        )
        require(
            len(self._container.streams.audio) == 1,
            "has several sound tracks, and only the first was read. Save each as its own file.",
        )
        require(
            kind == "wav" or length != "too short",
            f"holds more sound than the {heard} that its header says, and only those can be read.",
        )
        if length == "too short" or 0 < stated < seconds - _TOLERANCE:
            self.oddity = f"is longer than its header says. All {heard} were read."
        elif length == "counts the header":
            self.oddity = f"is a few bytes shorter than its header says. All {heard} were read."

    def _stated_seconds(self) -> float:
        """0 where the header doesn't say, or `stated_length` has compared it already."""
        kind, stream = self._container.format.name, self._stream
        # Without a header FFmpeg guesses from the size. An MP3's header also sets its start.
        if (
            self._length
            or kind in ("aac", "amr", "asf")
            or (kind == "mp3" and not stream.start_time)
        ):
            return 0
        if stream.duration and stream.time_base:
            return float(stream.duration * stream.time_base)
        alone = len(self._container.streams) == 1
        return (self._container.duration or 0) / av.time_base if alone else 0


@contextmanager
def open_audio(path: Path) -> Iterator[Recording]:
    require_file(path)
    try:
        length = stated_length(path)
        to_the_end = {"ignore_length": "1"} if length in ("unstated", "too short") else {}
        container = av.open(f"file:{path}", options=_OPTIONS | to_the_end)
    except av.FFmpegError as error:
        raise UserError(_UNOPENED.get(length, "is not readable audio.")) from error
    except OSError as error:
        raise UserError(f"can't be read: {error.strerror}.") from error
    with container:
        yield Recording(container, length)


def require_file(path: Path) -> None:
    """Opening a pipe would wait for ever."""
    try:
        require(path.exists(), "is not there.")
        require(path.is_file(), "is not a regular file.")
    except OSError as error:
        raise UserError(f"can't be read: {error.strerror}.") from error


def require_rate(rate: float) -> None:
    require(100 <= rate <= 1e6, f"has a sample rate of {rate:g} Hz, outside 100 Hz to 1 MHz.")
