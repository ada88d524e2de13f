"""No command destroys a file, or writes into one what does not belong there."""

import json
import os
import shutil
import signal

import numpy as np
import pytest
from making import blobs, read_safetensors, safetensors_bytes, write, write_csv, write_idx

ENDLESS = ("--epochs", 10**9, "--schedule", "constant", "--json")


@pytest.fixture
def train(flashcnn, tmp_path):
    """The command that has written `model`, in three epochs."""
    write_csv(tmp_path / "set/train.csv", *blobs(30))
    command = ("train", "--data", "set", "--model", "mlp", "--batch", 8)
    flashcnn.run(*command, "--epochs", 3, "--out", "model")
    return command


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def interrupt(flashcnn, *arguments):
    process = flashcnn.start(*arguments, *ENDLESS)
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    return process.communicate()[1]


def count_epochs(path):
    return len(json.loads(read_safetensors(path)[1]["history"]))


@pytest.mark.parametrize("output", ["set/train.csv", "notes.html", "weights", "link"])
@pytest.mark.parametrize("command", ["train", "report"])
def test_a_file_of_another_kind_is_not_replaced(flashcnn, train, tmp_path, command, output):
    write(tmp_path / "notes.html", "<!doctype html><title>Notes</title>")
    write(tmp_path / "weights", safetensors_bytes({"1.weight": np.zeros(3)}))
    (tmp_path / "link").symlink_to("set/train.csv")
    before = read_files(tmp_path)
    arguments = train if command == "train" else ("report", "model")
    assert "exists and is not a" in flashcnn.error(*arguments, "--out", output, status=2)
    assert read_files(tmp_path) == before


def test_an_empty_file_and_an_earlier_report_are_replaced(flashcnn, train, tmp_path):
    page = write(tmp_path / "page.html", "")
    for title in ("First", "Second"):
        flashcnn.run("report", "model", "--out", page, "--title", title)
        assert f"<h1>{title}</h1>" in page.read_text()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--init", "model", "--out", "model"], "another input"),
        (["--resume", "model", "--epochs", 5, "--lr", 9], "its own --out"),
        (["--resume", "model", "--epochs", 5, "--seed", 1, "--out", "./model"], "its own --out"),
        (["--resume", "model", "--epochs", 2], "past epoch 2"),
        (["--resume", "model", "--init", "zeros", "--out", "other"], "--init has no effect"),
    ],
)
def test_an_input_checkpoint_is_not_replaced(flashcnn, train, tmp_path, flags, cause):
    before = read_files(tmp_path)
    assert cause in flashcnn.error(*train, *flags, status=2)
    assert read_files(tmp_path) == before


def test_resuming_a_finished_run_writes_nothing(flashcnn, train, tmp_path):
    inode = (tmp_path / "model").stat().st_ino
    assert "model is unchanged" in flashcnn.run("train", "--resume", "model").stdout
    assert (tmp_path / "model").stat().st_ino == inode


def test_only_a_finished_run_replaces_a_checkpoint(flashcnn, train, tmp_path):
    before = (tmp_path / "model").read_bytes()
    for name in ("model.partial", "model.partial2"):
        message = interrupt(flashcnn, *train, "--out", "model")
        assert f"continue with --resume {name} --out model" in message
    continuation = ("train", "--resume", "model.partial2", "--out", "model")
    assert "--resume model.partial2 --out model" in interrupt(flashcnn, *continuation)
    assert (tmp_path / "model").read_bytes() == before

    epochs = count_epochs(tmp_path / "model.partial2") + 2
    flashcnn.run(*continuation, "--epochs", epochs)
    assert count_epochs(tmp_path / "model") == epochs
    assert sorted(path.name for path in tmp_path.glob("model*")) == ["model", "model.partial"]


def test_an_autosave_leaves_a_finished_run_that_is_being_extended(flashcnn, train, tmp_path):
    flashcnn.run(*train, "--schedule", "constant", "--out", "model")
    before = (tmp_path / "model").read_bytes()
    process = flashcnn.start("train", "--resume", "model", *ENDLESS)
    process.stdout.readline()
    process.kill()
    process.communicate()
    assert (tmp_path / "model").read_bytes() == before
    assert count_epochs(tmp_path / "model.partial") > count_epochs(tmp_path / "model")


@pytest.mark.parametrize("descriptors", [[1], [0, 1, 2]])
def test_console_text_never_reaches_a_sweep_file(flashcnn, job, tmp_path, descriptors):
    sweep = ("sweep", *job, "--seeds", 2, "--out")
    flashcnn.run(*sweep, "expected.csv")
    flashcnn.run(*sweep, "actual.csv", preexec_fn=lambda: [os.close(d) for d in descriptors])
    assert (tmp_path / "actual.csv").read_text() == (tmp_path / "expected.csv").read_text()


def test_a_checkpoint_finds_its_data_without_naming_a_directory(flashcnn, tmp_path):
    data = write_idx(tmp_path / "private/set", blobs(9), blobs(6, seed=1))
    flashcnn.run("train", "--data", data, "--model", "logistic", "--out", "model")
    metadata = json.dumps(read_safetensors(tmp_path / "model")[1])
    assert "private" not in metadata
    assert tmp_path.name not in metadata
    assert flashcnn.json("eval", "model")[0]["count"] == 6

    # Another user has no cache entry, and keeps the data beside the checkpoint.
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "model").rename(tmp_path / "private/model")
    assert flashcnn.json("eval", "private/model")[0]["count"] == 6
