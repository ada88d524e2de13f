"""Files in `format_1/` were written by release 0.1.0, and are never to be written again.

`model.safetensors` is from `flashcnn train JOB --epochs 2`, and `sweep.csv` from
`flashcnn sweep JOB`. `expected.json` has that release's results. Later releases scale, label and
limit the data differently.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from making import write

FIXTURES = Path(__file__).parent / "format_1"
JOB = ("--data", "dim.csv", "--model", "flatten dense(3)", "--limit", 30, "--lr", 0.05)
JOB += ("--optimizer", "adamw", "--momentum", 0.5)


def write_data(directory):
    """60 images from 0 to 16, sorted by a label that is spelt in two ways."""
    pixels = np.arange(60 * 16).reshape(60, 16) ** 2 % 101 % 17
    lines = ["label," + ",".join(f"p{i}" for i in range(16))]
    lines += [f"{'0' * (i % 2)}{i // 20}," + ",".join(map(str, p)) for i, p in enumerate(pixels)]
    write(directory / "dim.csv", "\n".join(lines))


@pytest.fixture
def expected(flashcnn, tmp_path):
    shutil.copytree(FIXTURES, tmp_path, dirs_exist_ok=True)
    write_data(tmp_path / "data")
    flashcnn.environment["FLASHCNN_DATA"] = str(tmp_path / "data")
    return json.loads((FIXTURES / "expected.json").read_text())


def test_a_checkpoint_evaluates_and_predicts_as_it_did(flashcnn, expected):
    (result,) = flashcnn.json("eval", "model.safetensors")
    assert (result["count"], result["loss"]) == (6, pytest.approx(expected["loss"], rel=1e-5))
    line = flashcnn.json("predict", "model.safetensors", "dim.csv")[0]
    assert line["probabilities"] == pytest.approx(expected["probabilities"], rel=1e-5)


def test_a_checkpoint_resumes_as_it_did_and_keeps_its_scale(flashcnn, expected):
    result = flashcnn.json("train", "--resume", "model.safetensors", "--epochs", 4)[-1]
    losses = [result["test_loss"], flashcnn.json("eval", "model.safetensors")[0]["loss"]]
    assert losses == pytest.approx([expected["resumed_loss"]] * 2, rel=1e-5)


@pytest.mark.parametrize("version", ["0.1.0", "0.0.9"])
def test_a_sweep_continues_as_it_did(flashcnn, expected, tmp_path, version):
    file = tmp_path / "sweep.csv"
    file.write_text(file.read_text().replace("0.1.0", version))
    first, second, _ = flashcnn.json("sweep", *JOB, "--seeds", 2, "--resume", file)
    assert (first["resumed"], second["resumed"]) == (True, False)
    assert second["loss"] == pytest.approx(expected["second_seed_loss"], rel=1e-5)
