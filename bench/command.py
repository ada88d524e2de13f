"""Times each subcommand as a whole process, and gives its peak memory, as a Markdown table.

The inputs are made from MNIST: a five-hundredth of it, all of it, and ten times as much, which
takes 5 GB of disk. The model is `logistic`, so that the time is the command's and not the engine's.
Needs NumPy, Pillow and GNU time.
"""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from command_inputs import WRITERS, provide

SIZES = {"tiny": 0.002, "MNIST": 1, "10x": 10}
TRAIN = "train --model logistic --epochs 1"
# Each runs in the directory of one size, where a form of the input is a subdirectory.
CALLS = [
    "info",
    *(f"data {form}" for form in ("idx", "idx-gzip", "npz", "csv", "floats", "pictures")),
    f"{TRAIN} --data idx --out saved",
    f"{TRAIN} --data idx --validation 0.1",
    f"{TRAIN} --data unsplit",
    f"{TRAIN} --data idx-gzip --limit 100",
    "sweep --model logistic --epochs 1 --data idx --seeds 2 --validation 0.1",
    *(f"eval model --data {form}" for form in ("idx", "npz", "csv")),
    *(f"predict model {form}" for form in ("unsplit", "unsplit --json", "pictures", "scans")),
    "report model --data idx --out page.html",
]


def run(words: list[str], directory: Path) -> float:
    """Returns the seconds that it took."""
    environment = os.environ | {"XDG_CACHE_HOME": str(directory / "cache")}
    start = time.perf_counter()
    done = subprocess.run(
        words, cwd=directory, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(words)} failed:\n{done.stderr.decode()}")
    return time.perf_counter() - start


def measure(words: list[str], directory: Path, runs: int) -> str:
    # A child's peak starts from its parent's, so a small parent measures it. This warms up too.
    run(["time", "--format=%M", "--output=peak", *words], directory)
    megabytes = int((directory / "peak").read_text()) * 1024 / 1e6
    times = [1000 * run(words, directory) for _ in range(runs)]
    median = statistics.median(times)
    spread = (max(times) - min(times)) / 2 / median
    return f"{median:,.{1 if median < 10 else 0}f} ms ±{spread:.0%}, {megabytes:,.0f} MB"


def prepare(flashcnn: str, call: str, directory: Path, mnist: Path, times: float) -> None:
    for form in {"idx", *call.split()} & WRITERS.keys():
        provide(directory, form, mnist, times)
    if not (directory / "model").exists():
        run([flashcnn, *TRAIN.split(), "--data", "idx", "--out", "model"], directory)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flashcnn", type=Path, help="the command")
    parser.add_argument(
        "mnist", type=Path, help="a directory with the four IDX files, packed or not"
    )
    parser.add_argument("--only", default="", help="a regular expression that chooses calls")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--runs", type=int, default=5, help="of which the median is given")
    parser.add_argument(
        "--inputs", type=Path, help="a directory that keeps the inputs for next time"
    )
    options = parser.parse_args()
    flashcnn = str(options.flashcnn.resolve())

    print(f"| `flashcnn` | {' | '.join(options.sizes)} |\n|---|{'--:|' * len(options.sizes)}")
    with tempfile.TemporaryDirectory() as scratch:
        for call in filter(re.compile(options.only).search, CALLS):
            cells = []
            for size in options.sizes:
                directory = (options.inputs or Path(scratch)).resolve() / size
                prepare(flashcnn, call, directory, options.mnist, SIZES[size])
                cells.append(measure([flashcnn, *call.split()], directory, options.runs))
            print(f"| `{call}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
