"""The benchmark's runs are the ones that `flashcnn train` makes."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from results import Record, json_lines

FLASHCNN = Path(os.environ["FLASHCNN"])


def last_line(*command: str | Path) -> Record:
    return json_lines(subprocess.check_output([*command, "--json"], text=True))[-1]


def test_each_seed_reaches_what_the_command_reaches(tmp_path: Path) -> None:
    random = np.random.default_rng(0)
    images = random.integers(0, 256, (700, 6, 6), np.uint8)
    labels = images[:, 0, :3].argmax(1)
    data = tmp_path / "data.npz"
    np.savez(
        data, x_train=images[:300], y_train=labels[:300], x_test=images[300:], y_test=labels[300:]
    )
    flags = ["--model=logistic", f"--data={data}", "--device=cpu", "--threads=1"]

    timed = last_line(FLASHCNN.with_name("time_to_accuracy"), *flags, "--seeds=2", "--first-seed=4")
    flags.append("--batch=128")  # Keeps `train` from scaling the recipe to this small data set.
    alone = [last_line(FLASHCNN, "train", *flags, f"--seed={n}")["test_accuracy"] for n in (4, 5)]
    assert alone[0] != alone[1]
    assert timed["accuracies"] == pytest.approx(alone)
    assert timed["mean_accuracy"] == pytest.approx(sum(alone) / 2)
    assert timed["median_ms"] == pytest.approx(sum(timed["ms"]) / 2, abs=1e-3)
    assert not timed["reached"]
