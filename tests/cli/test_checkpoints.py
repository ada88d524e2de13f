"""Checkpoints are never lost, and a resumed run ends where an uninterrupted one does."""

import json
import random
import signal
import time

import numpy as np
import pytest
from making import blobs, read_safetensors, safetensors_bytes, write, write_idx

MODEL = "conv(4,3) relu maxpool(2) flatten dropout(0.25) dense(3)"
ENDLESS = ("--epochs", 10**9, "--schedule", "constant")


def assert_same_run(a, b):
    (tensors, metadata), (other_tensors, other_metadata) = read_safetensors(a), read_safetensors(b)
    assert {k: v.tobytes() for k, v in tensors.items()} == {
        k: v.tobytes() for k, v in other_tensors.items()
    }
    first, second = (
        [e["training"] for e in json.loads(m["history"])] for m in (metadata, other_metadata)
    )
    assert first == second


@pytest.mark.parametrize(
    "optimizer", [["sgd", "--momentum", 0.9], ["adamw", "--weight-decay", 0.1]]
)
def test_resuming_needs_no_flag_again(flashcnn, tmp_path, optimizer):
    images, labels = blobs(90)
    np.savez(tmp_path / "all.npz", x=images, y=labels + 5)
    train = ("train", "--data", "all.npz", "--model", MODEL, "--optimizer", *optimizer)
    train += ("--batch=16", "--limit=70", "--shift=1", "--validation=0.1", "--engine=layered")
    flashcnn.run(*train, "--epochs", 4, "--out", "whole")
    flashcnn.run(*train, "--epochs", 2, "--out", "halves")
    lines = flashcnn.json("train", "--resume", "halves", "--epochs", 4)
    assert [line.get("epoch") for line in lines] == [3, 4, None]
    assert_same_run(tmp_path / "whole", tmp_path / "halves")


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_is_saved_and_continues_exactly(flashcnn, data, tmp_path, interruption):
    train = ("train", "--data", data, "--model", MODEL, "--batch", 4, "--shift", 1)
    process = flashcnn.start(*train, *ENDLESS, "--out", "stopped")
    process.stdout.readline()
    process.send_signal(interruption)
    assert "continue with --resume stopped" in process.communicate()[1]
    assert process.returncode == 1

    step = json.loads(read_safetensors(tmp_path / "stopped")[1]["optimizer.state"])["step"]
    epochs = step // 24 + 2
    flashcnn.run("train", "--resume", "stopped", "--epochs", epochs)
    flashcnn.run(*train, "--epochs", epochs, "--out", "whole")
    assert_same_run(tmp_path / "whole", tmp_path / "stopped")


def test_a_run_whose_reader_has_gone_is_saved(flashcnn, data, tmp_path):
    train = ("train", "--data", data, "--model", MODEL, *ENDLESS, "--out", "model", "--json")
    process = flashcnn.start(*train)
    seen = [json.loads(process.stdout.readline())["epoch"] for _ in range(3)]
    process.stdout.close()
    assert "cannot write standard output" in process.stderr.read()
    assert process.wait() == 1
    assert len(json.loads(read_safetensors(tmp_path / "model")[1]["history"])) > seen[-1]


def test_after_a_kill_at_any_moment_the_checkpoint_opens(flashcnn, tmp_path):
    # Large weights and few images, so that much of the time goes to saving.
    write_idx(tmp_path / "few", blobs(3), blobs(3))
    moments = random.Random(0)
    train = ("train", "--data", "few", "--model", "flatten dense(4000) dense(3)", "--json")
    for _ in range(12):
        process = flashcnn.start(*train, *ENDLESS, "--out", "model")
        assert json.loads(process.stdout.readline())["epoch"] == 1
        time.sleep(moments.uniform(0, 0.15))
        process.kill()
        process.communicate()
        assert flashcnn.json("eval", "model")[0]["count"] == 3


def test_a_full_disk_leaves_the_last_checkpoint(flashcnn, data, tmp_path, file_size_limit):
    train = ("train", "--data", data, "--model", "mlp", "--out", "model")
    flashcnn.run(*train)
    before = (tmp_path / "model").read_bytes()
    assert "cannot write model" in flashcnn.error(
        *train, "--seed", 1, **file_size_limit(len(before) // 2)
    )
    assert (tmp_path / "model").read_bytes() == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["blobs", "model"]


@pytest.mark.parametrize(
    "out",
    [
        "absent/model",
        "blobs",
        "blobs/t10k-labels-idx1-ubyte/model",
        pytest.param("x" * 300, id="long"),
    ],
)
def test_a_path_that_cannot_be_written_is_rejected_before_training(flashcnn, data, out):
    run = flashcnn.run("train", "--data", data, "--model", "mlp", "--out", out, status=1)
    assert (run.stdout, run.stderr[:22]) == ("", "flashcnn: cannot write")


def test_the_data_is_not_overwritten(flashcnn, data, tmp_path):
    np.savez(tmp_path / "all.npz", *blobs(9))
    assert "is the data" in flashcnn.error(
        "train", "--data", "all.npz", "--model", "mlp", "--out", "./all.npz", status=2
    )


def test_a_checkpoint_moves_between_back_ends(flashcnn, data):
    train = ("train", "--data", data, "--model", MODEL, "--epochs", 1)
    flashcnn.run(*train, "--device", "reference", "--out", "model")
    losses = [
        flashcnn.json("eval", "model", "--device", device)[0]["loss"]
        for device in ("cpu", "reference")
    ]
    assert losses[0] == pytest.approx(losses[1], rel=1e-5)
    assert (
        "last bits may differ" in flashcnn.run("train", "--resume", "model", "--epochs", 2).stdout
    )


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--limit", 50], "other samples"),
        (["--batch", 5], "batch"),
        (["--model", "mlp"], "another model"),
    ],
)
def test_a_resumed_run_must_be_the_same_run(flashcnn, data, flags, cause):
    flashcnn.run("train", "--data", data, "--model", MODEL, "--out", "model")
    assert cause in flashcnn.error("train", "--resume", "model", *flags, status=2)


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [
        ({"1.weight": (3, 64)}, "needs a tensor '1.bias'"),
        ({"1.weight": (64, 3), "1.bias": (3,)}, "is [64, 3], and the model needs [3, 64]"),
        (
            {"1.weight": (3, 64), "1.bias": (3,), "2.bias": (3,)},
            "no parameter for its tensor '2.bias'",
        ),
    ],
)
def test_initial_weights_must_match_the_model(flashcnn, data, tmp_path, shapes, cause):
    write(
        tmp_path / "start",
        safetensors_bytes({name: np.zeros(shape) for name, shape in shapes.items()}),
    )
    assert cause in flashcnn.error(
        "train", "--data", data, "--model", "logistic", "--init", "start"
    )


@pytest.mark.parametrize("layers", [("conv1", "fc"), ("_orig_mod.0", "_orig_mod.5")])
def test_initial_weights_may_have_other_names(flashcnn, data, tmp_path, layers):
    shapes = {"0.weight": (4, 1, 3, 3), "0.bias": (4,), "5.weight": (3, 36), "5.bias": (3,)}
    random = np.random.default_rng(0)
    expected = {name: random.random(shape, np.float32) for name, shape in shapes.items()}
    renamed = {layers[name[0] == "5"] + name[1:]: tensor for name, tensor in expected.items()}
    write(tmp_path / "start", safetensors_bytes(renamed))
    flashcnn.run(
        "train",
        "--data",
        data,
        "--model",
        MODEL,
        "--init",
        "start",
        "--epochs",
        0,
        "--out",
        "model",
    )
    tensors, _ = read_safetensors(tmp_path / "model")
    assert all(np.array_equal(tensors[name], tensor) for name, tensor in expected.items())


def test_initial_weights_that_match_in_two_ways_are_rejected(flashcnn, data, tmp_path):
    shapes = {"a.weight": (64, 64), "b.weight": (64, 64)}
    write(tmp_path / "start", safetensors_bytes({k: np.zeros(v) for k, v in shapes.items()}))
    model = "flatten dense(64,bias=0) dense(64,bias=0)"
    assert "a.weight, b.weight all have the shape" in flashcnn.error(
        "train", "--data", data, "--model", model, "--init", "start"
    )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": "3"}, "update flashcnn"),
        ({"image_hashes": "////////AAAAAAAA"}, "'image_hashes' is not Base64 of sorted hashes"),
        ({"input_scale": '{"divisor": 0, "min": 0, "max": 1}'}, "'input_scale' needs a divisor"),
        ({"layers": "flatten dense("}, "missing ')'"),
        ({"recipe": "[]"}, "'recipe' is corrupt"),
        ({"input_shape": '{"channels": 1, "rows": 8e9, "columns": 8}'}, "out of range"),
        (None, "bare weights"),
    ],
)
def test_bad_metadata_is_named(flashcnn, data, tmp_path, changes, cause):
    flashcnn.run("train", "--data", data, "--model", "logistic", "--out", "model")
    tensors, metadata = read_safetensors(tmp_path / "model")
    write(tmp_path / "model", safetensors_bytes(tensors, changes and metadata | changes))
    assert cause in flashcnn.error("eval", "model")
