"""scripts/run's choice of data. Its steps that install and build are replaced."""

import shutil
import subprocess
from pathlib import Path

import pytest
from making import blobs, write, write_idx

COMMON = """
root=$PWD
say() { echo "$*" >&2; }
install_build_packages() { :; }
install_packages() { :; }
configure() { :; }
build() { mkdir -p build/release && ln -s "$FLASHCNN" build/release/flashcnn; }
"""


@pytest.fixture
def run_script(flashcnn, tmp_path):
    write(tmp_path / "scripts/common.sh", COMMON)
    script = shutil.copy(Path(__file__).parents[2] / "scripts/run", tmp_path / "scripts")
    flags = ("--model", "flatten dense(10)", "--epochs", "0", "--device", "cpu")
    return lambda *more: subprocess.run(
        [script, *flags, *more],
        cwd=tmp_path,
        env=flashcnn.environment,
        capture_output=True,
        text=True,
    )


def test_without_mnist_it_says_so_and_names_what_it_trains_on(run_script):
    run = run_script()
    assert run.returncode == 0
    assert "MNIST is not here" in run.stderr
    assert "data: /usr/share/datasets/fashion-mnist," in run.stdout


def test_with_mnist_it_trains_on_that(run_script, flashcnn, tmp_path):
    write_idx(tmp_path / "data/mnist", blobs(7), blobs(3))
    flashcnn.environment["FLASHCNN_DATA"] = str(tmp_path / "data")
    run = run_script()
    assert (run.stderr, "data: mnist, 7 training" in run.stdout) == ("", True)


def test_data_that_was_asked_for_is_never_replaced(run_script):
    run = run_script("--data=mnist")
    assert (run.returncode, run.stdout) == (1, "")
