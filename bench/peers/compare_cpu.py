"""Measures flashcnn beside PyTorch on this CPU, in fp32, and prints Markdown tables.

For each model and task it tries PyTorch's configurations and keeps the fastest. The two then take
turns, so that a noisy machine treats them alike.
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch_peer import (
    Tuning,
    Work,
    make_epoch,
    make_inference,
    make_model,
    make_step,
    tune_host,
)
from workload import LEARNING_RATE, PRESETS, default_data, load_split

MODELS = ["mlp", "lenet5", "keras", "pytorch"]
# No presets: odd channel counts, and every kind of layer.
OTHERS = [
    "conv(13,3) relu conv(27,3) relu maxpool(2) flatten dense(50) relu dense(10)",
    "conv(7,5) tanh avgpool(2) conv(19,5) tanh avgpool(2) flatten dense(45) tanh dense(10)",
    "conv(20,5) relu maxpool(2) conv(50,5) relu maxpool(2) flatten dense(500) relu dense(10)",
    "conv(24,3,stride=2,pad=1) relu conv(40,3,stride=2,pad=1) relu flatten dense(10)",
    "conv(11,3) relu maxpool(2) conv(23,3) relu maxpool(2) flatten dense(37) relu dense(10)",
    "conv(15,5,pad=2) relu avgpool(2) conv(29,3) relu avgpool(2) flatten dropout(0.3) dense(10)",
    "conv(12,3x5) sigmoid maxpool(3) conv(18,2) relu flatten dense(99) tanh dense(10)",
    "flatten dense(200) relu dense(77) relu dense(10)",
]
FLOP_PER_EPOCH = 4e10  # Keeps an epoch under a second on a small machine.
SECONDS = 0.3  # The least that one measurement lasts.


@dataclass(frozen=True)
class Task:
    title: str
    benchmark: str  # Its name in training_bench.
    batch: int

    @property
    def trains(self) -> bool:
        return self.benchmark == "train"


TASKS = [
    Task("Training, batch 128", "train", 128),
    Task("Inference, batch 1", "infer/1", 1),
    Task("Inference, batch 1,024", "infer/1024", 1024),
]


@dataclass(frozen=True)
class Row:
    model: str
    flop: int
    ours: list[float]  # Images per second, by round.
    theirs: list[float]
    tuning: str

    @property
    def ratio(self) -> float:
        return statistics.median(self.ours) / statistics.median(self.theirs)


def benchmark(program: Path, *flags: str) -> dict[str, Any]:
    command = [str(program), *flags, "--benchmark_format=json", f"--benchmark_min_time={SECONDS}"]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    result: dict[str, Any] = json.loads(output)["benchmarks"][0]
    return result


def flop_per_image(spec: str, images: torch.Tensor, training: bool) -> int:
    """Of the textbook sums. Training adds two products per layer, or one for the first."""
    x, products = images[:1], []
    for layer in make_model(spec, images, Tuning()):
        x = layer(x)
        if isinstance(layer, nn.Conv2d | nn.Linear):
            products.append(2 * x.numel() * layer.weight[0].numel())
    return int(3 * sum(products) - products[0] if training else sum(products))


def timer(work: Work, images: int, threads: int) -> Callable[[], float]:
    """A function that measures the images per second of `work`."""

    def measure() -> float:
        torch.set_num_threads(threads)
        start, passes = time.perf_counter(), 0
        while (seconds := time.perf_counter() - start) < SECONDS:
            work()
            passes += 1
        return passes * images / seconds

    return measure


def peers(
    spec: str, task: Task, images: torch.Tensor, labels: torch.Tensor, args: argparse.Namespace
) -> Iterator[tuple[str, Callable[[], float]]]:
    """Each configuration of PyTorch, warmed up."""
    tunings = [Tuning(), Tuning(layout="nchw")]
    if not task.trains:
        tunings += [Tuning("script"), Tuning("script", "nchw")]
        images = images[: max(task.batch, 256)]
    if not args.no_compile:
        tunings += [Tuning("model"), Tuning("step")] if task.trains else [Tuning("model")]
    for tuning in tunings:
        torch.set_num_threads(args.threads)
        torch.manual_seed(0)
        model = make_model(spec, images, tuning)
        if task.trains:
            step = make_step(model, images, labels, LEARNING_RATE, tuning)
            work = make_epoch(step, images, task.batch)
        else:
            work = make_inference(model, images, task.batch, tuning)
        work()
        count = len(images) // task.batch * task.batch
        yield str(tuning).removesuffix(" fp32"), timer(work, count, args.threads)
        if task.batch == 1 and tuning.compiler in ("none", "script"):
            yield str(tuning).replace(" fp32", ", 1 thread"), timer(work, count, 1)


def compare(
    spec: str, task: Task, images: torch.Tensor, labels: torch.Tensor, args: argparse.Namespace
) -> Row:
    print(f"{spec}: {task.title.lower()}", file=sys.stderr)
    batches = int(FLOP_PER_EPOCH / flop_per_image(spec, images, True) / 128)
    limit = min(max(batches * 128, 1024), len(images) // 128 * 128)
    torch.compiler.reset()
    candidates = peers(spec, task, images[:limit], labels[:limit], args)
    tuning, measure = max(candidates, key=lambda candidate: candidate[1]())
    ours, theirs = [], []
    for _ in range(args.rounds):
        result = benchmark(
            args.build / "training_bench",
            f"--model={PRESETS.get(spec, spec)}",
            f"--data={args.data}",
            f"--limit={limit}",
            f"--threads={args.threads}",
            "--device=cpu",
            f"--benchmark_filter=^{task.benchmark}/",
        )
        ours.append(result["images_per_second"])
        theirs.append(measure())
    return Row(spec, flop_per_image(spec, images, task.trains), ours, theirs, tuning)


def print_table(task: Task, rows: list[Row], peak: float) -> None:
    def speed(rates: list[float], flop: int) -> str:
        median = statistics.median(rates)
        spread = (max(rates) - min(rates)) / 2 / median
        rounded = round(median, 2 - int(math.log10(median)))
        return f"{rounded:,.0f} ± {spread:.0%} | {median * flop / peak:.0%}"

    print(f"\n{task.title}\n")
    print("| Model | flashcnn images/s | of peak | PyTorch images/s | of peak | Ratio | Its best |")
    print("|---|--:|--:|--:|--:|--:|---|")
    for row in rows:
        both = f"{speed(row.ours, row.flop)} | {speed(row.theirs, row.flop)}"
        print(f"| `{row.model}` | {both} | {row.ratio:.1f}x | {row.tuning} |")
    mean = statistics.geometric_mean(row.ratio for row in rows)
    print(f"| Geometric mean | | | | | {mean:.1f}x | |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, help="presets or layer lists")
    parser.add_argument("--others", action="store_true", help="eight models that are not presets")
    parser.add_argument("--build", type=Path, required=True, help="the directory of the benchmarks")
    parser.add_argument(
        "--data", type=Path, default=default_data(), help="a directory of IDX files"
    )
    parser.add_argument("--task", choices=[task.benchmark for task in TASKS], action="append")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--no-compile", action="store_true", help="saves minutes; a weaker peer")
    args = parser.parse_args()

    tune_host()
    warnings.filterwarnings("ignore", module="torch")
    images, labels = map(torch.from_numpy, load_split(args.data, "train"))
    peak = args.threads * benchmark(args.build / "cpu_peak_bench")["flop_per_second"]
    print(f"PyTorch {torch.__version__}, {args.threads} threads, peak {peak / 1e9:.0f} GFLOP/s")
    models = OTHERS if args.others else args.models
    for task in TASKS:
        if args.task is None or task.benchmark in args.task:
            print_table(task, [compare(m, task, images, labels, args) for m in models], peak)


if __name__ == "__main__":
    main()
