"""Training speed beside the peers, alternating in one run.

sweep    the 12-trial sweep, typed as users type it
single   one trial, likewise
cohort   one cohort through the library, which needs only torch and Lightning

As for the peers, a rate leaves out the first step, which compiles. The rate from the command's
start to its end, with imports, compiling, scoring and tracking, is printed beside it.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np
from peers import BATCH, IDS, PEERS, random_clips

sys.path.insert(0, str(Path(__file__).parents[1] / "src"))

from asdsweep.training.hardware import best_device, best_precision, has_compiler

GRID = ("alpha=0.5,0.75,0.9", "C=0,2.5,5,10")


def cohort(options: argparse.Namespace) -> list[float]:
    from asdsweep.features.frames import Frames
    from asdsweep.frontends.dense import DenseAutoEncoder
    from asdsweep.training.execution import Execution
    from asdsweep.training.fit import fit
    from asdsweep.training.hardware import tune_memory

    tune_memory()
    clips, ids = random_clips(options.mels, _clips(options.steps))
    grid = list(product(("mae", "mse"), (0.5, 0.75, 0.9), (0.0, 2.5, 5.0, 10.0))) * 4
    paper = {"frames": 10, "encoder": (128, 64, 32, 16), "decoder": (128,) * 4, "conditioned": True}
    members = [
        DenseAutoEncoder(
            name="idcae", loss=loss, alpha=alpha, C=C, epochs=3, windows_per_clip=300, **paper
        )
        for loss, alpha, C in grid[: options.members]
    ]
    execution = Execution(
        device=options.device,
        precision=best_precision(options.device),
        compile=has_compiler() and not options.eager,
    )
    marks = []
    fit(
        members,
        Frames.of(list(clips), ids, IDS),
        0,
        execution,
        on_epoch=lambda states: marks.append((states[0].windows, time.perf_counter())),
    )
    (before, began), (after, ended) = marks[0], marks[-1]  # the first epoch compiles
    return [len(members) * (after - before) / (ended - began)]


def command(options: argparse.Namespace, grid: tuple[str, ...], epochs: int) -> list[float]:
    """Windows over the time for which the processes trained, and over the command's."""
    with tempfile.TemporaryDirectory() as scratch:
        root, out = Path(scratch, "data"), Path(scratch, "out")
        (root / "noise" / "train").mkdir(parents=True)
        recipe = {"sample_rate": 16000, "n_fft": 1024, "hop": 512, "mels": options.mels}
        (root / "features.json").write_text(json.dumps(recipe))
        clips, ids = random_clips(options.mels, _clips(options.steps))
        for number, (clip, id) in enumerate(zip(clips, ids, strict=True)):
            np.save(root / "noise" / "train" / f"normal_id_{id:02}_{number:08}.npy", clip)
        data = ["data=folder", f"data.root={root}", "data.holdout=0", f"out={out}"]
        # A real sweep is long enough to compile; this one is cut short.
        schedule = [
            f"mels={options.mels}",
            f"epochs={epochs}",
            f"compute.compile={not options.eager}",
        ]
        words = [*grid, *data, *schedule, f"compute.device={options.device}"]
        began = time.perf_counter()
        subprocess.run([sys.executable, "-m", "asdsweep", "run", "-m", *words], check=True)
        took = time.perf_counter() - began
        runs = [json.loads(path.read_text()) for path in out.glob("runs/*/run.json")]
        processes = json.loads(next(out.glob("jobs/plan-*.json")).read_text())["processes"]
    windows = sum(run["windows"] for run in runs)
    return [processes * windows / sum(run["seconds"] for run in runs), windows / took]


def _clips(steps: int) -> int:
    return max(IDS, steps * BATCH // 300)


def measure(stack: str, words: list[str]) -> tuple[list[float], float]:
    """The rates in a fresh process, and its peak memory."""
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(
            [sys.executable, __file__, *words, "--only", stack], stdout=output
        )
        peak = peak_memory(process)
        if process.returncode:
            sys.exit(f"{stack} failed")
        output.seek(0)
        return json.loads(output.read().splitlines()[-1]), peak


def peak_memory(process: subprocess.Popen) -> float:
    """Wait for a process. Returns the most GB that it and its descendants held together."""
    peak = 0
    while process.poll() is None:
        peak = max(peak, _memory(process.pid))
        with suppress(subprocess.TimeoutExpired):
            process.wait(2)  # reading the memory takes time from them
    return peak / 1e9


def _memory(pid: int) -> int:
    """The proportional set size of a process and its descendants, on Linux; 0 elsewhere."""
    try:
        lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
        tasks = Path(f"/proc/{pid}/task").iterdir()
        children = [child for task in tasks for child in (task / "children").read_text().split()]
    except OSError:
        return 0
    own = sum(1024 * int(line.split()[1]) for line in lines if line.startswith("Pss:"))
    return own + sum(_memory(int(child)) for child in children)


def main() -> None:
    ours = {
        "sweep": lambda options: command(options, GRID, epochs=8),
        "single": lambda options: command(options, (), epochs=16),
        "cohort": cohort,
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--stacks", nargs="+", choices=[*ours, *PEERS])
    parser.add_argument("--device", choices=("cpu", "cuda"), default=best_device())
    parser.add_argument("--mels", type=int, default=128)
    parser.add_argument("--steps", type=int, default=150, help="in an epoch of ours")
    parser.add_argument("--peer-steps", type=int, default=400)
    parser.add_argument("--members", type=int, default=12, help="of `cohort`")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--eager", action="store_true", help="as without a C++ compiler")
    parser.add_argument("--only", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.only in ours:
        return print(ours[options.only](options))
    if options.only:
        return print([PEERS[options.only](options.mels, options.peer_steps, options.device)])

    precision = best_precision(options.device)
    tuned = "compiled" if precision == "bfloat16" else "compiled_float32"
    stacks = options.stacks or ["sweep", "single", "lightning", tuned, "limit"]
    rounds = [[measure(s, sys.argv[1:]) for s in stacks] for _ in range(options.rounds)]
    rates, peaks = {}, {}
    for stack, found in zip(stacks, zip(*rounds, strict=True), strict=True):
        columns = zip(*(each for each, _ in found), strict=True)
        for name, column in zip((stack, f"{stack}, to the end"), columns, strict=False):
            rates[name], peaks[name] = statistics.median(column), max(peak for _, peak in found)
    peers = [stack for stack in stacks if stack in PEERS]
    print(f"{options.device}, {os.cpu_count()} cores, {precision}, {options.mels} mels")
    print(f"{'':18}{'windows/s':>12}{'peak GB':>9}", *(f"{'x ' + peer:>19}" for peer in peers))
    for name, rate in rates.items():
        ratios = (f"{rate / rates[peer]:19.2f}" for peer in peers)
        print(f"{name:18}{rate:12,.0f}{peaks[name]:9.1f}", *ratios)


if __name__ == "__main__":
    main()
