"""The work that every peer is timed on: model specs, IDX data and the epoch clock."""

import argparse
import gzip
import json
import os
import re
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

PRESETS = {
    "sprint": "conv(16,7) relu maxpool(2) conv(48,4) relu maxpool(2) flatten dense(10)",
    "logistic": "flatten dense(10)",
    "mlp": "flatten dense(128) relu dense(10)",
    "lenet5": "conv(6,5,pad=2) relu maxpool(2) conv(16,5) relu maxpool(2) "
    "flatten dense(120) relu dense(84) relu dense(10)",
    "keras": "conv(32,3) relu maxpool(2) conv(64,3) relu maxpool(2) flatten dropout(0.5) dense(10)",
    "pytorch": "conv(32,3) relu conv(64,3) relu maxpool(2) dropout(0.25) "
    "flatten dense(128) relu dropout(0.5) dense(10)",
}
LEARNING_RATE = 0.02
MOMENTUM = 0.9


@dataclass(frozen=True)
class Layer:
    kind: str
    args: list[str]
    options: dict[str, int]


def parse_model(spec: str) -> list[Layer]:
    layers = []
    for kind, inside in re.findall(r"(\w+)(?:\(([^)]*)\))?", PRESETS.get(spec, spec)):
        words = [word.strip() for word in inside.split(",") if word]
        named = (word.split("=") for word in words if "=" in word)
        args = [word for word in words if "=" not in word]
        layers.append(Layer(kind, args, {key: int(value) for key, value in named}))
    return layers


def window(text: str) -> tuple[int, int]:
    """'3' is 3x3; '3x5' is 3 rows by 5 columns."""
    rows, _, columns = text.partition("x")
    return int(rows), int(columns or rows)


def read_idx(path: Path) -> NDArray[np.uint8]:
    packed = path.with_suffix(".gz")
    raw = gzip.decompress(packed.read_bytes()) if packed.exists() else path.read_bytes()
    shape = np.frombuffer(raw, ">u4", raw[3], 4)
    return np.frombuffer(raw, np.uint8, offset=4 + 4 * raw[3]).reshape(shape)


def load_split(directory: Path, split: str) -> tuple[NDArray[np.floating], NDArray[np.int64]]:
    """Images as N x 1 x H x W floats in [0, 1], and their labels."""
    images = read_idx(directory / f"{split}-images-idx3-ubyte")
    labels = read_idx(directory / f"{split}-labels-idx1-ubyte")
    return images[:, None].astype(np.float32) / 255, labels.astype(np.int64)


def default_data() -> Path:
    """Where flashcnn finds MNIST, once `flashcnn data mnist` has fetched it."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "flashcnn"
    own = os.environ.get("FLASHCNN_DATA")
    return Path(own, "mnist") if own and Path(own, "mnist").is_dir() else cache / "mnist"


def common_arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--data", type=Path, default=default_data(), help="a directory of IDX files"
    )
    parser.add_argument("--device", choices=["cuda", "cpu"], required=True)
    parser.add_argument("--model", default="keras", help="a preset or a layer list")
    parser.add_argument("--batch", type=int, default=128)
    parser.add_argument("--lr", type=float, default=LEARNING_RATE)
    parser.add_argument("--epochs", type=int, default=3, help="timed, after one to warm up")
    parser.add_argument("--limit", type=int, help="use only the first N training images")
    parser.add_argument("--wait", action="store_true", help="start the clock when input ends")
    return parser


def report(
    peer: str,
    args: argparse.Namespace,
    images_per_epoch: int,
    run_epoch: Callable[[], None],
    accuracy: Callable[[], float],
) -> None:
    """Prints one JSON line. run_epoch must not return before the device has finished."""
    if args.wait:
        print("ready", flush=True)
        sys.stdin.read()
    seconds = []
    for _ in range(1 + args.epochs):
        start = time.perf_counter()
        run_epoch()
        seconds.append(time.perf_counter() - start)
    median = statistics.median(seconds[1:])
    result = {
        "peer": peer,
        "model": args.model,
        "batch": args.batch,
        "first_epoch_seconds": seconds[0],
        "epoch_seconds": median,
        "all_epoch_seconds": seconds[1:],
        "images_per_second": images_per_epoch / median,
        "test_accuracy": accuracy(),
    }
    print(json.dumps(result))
