"""The command on a GPU, or on the simulator, which is slow: hence the tiny data."""

import gzip

import numpy as np
import pytest
from making import FASHION, blobs, write_idx
from PIL import Image
from test_checkpoints import MODEL, assert_same_run

FP32 = ("--device", "cuda", "--precision", "fp32")


@pytest.fixture
def train(tmp_path):
    data = write_idx(tmp_path / "few", blobs(10), blobs(5, seed=1))
    return ("train", "--data", data, "--model", MODEL, "--batch", 4, "--shift", 1, "--lr", 0.01)


def test_auto_takes_the_gpu_and_says_why(flashcnn, train):
    (info,) = flashcnn.json("info")
    assert info["auto"] == info["devices"][0]["name"] == "cuda:0"
    assert "because it is the first usable GPU" in flashcnn.run(*train, "--device", "auto").stdout


def test_a_checkpoint_moves_between_the_gpu_and_the_cpu(flashcnn, train):
    on_gpu = flashcnn.json(*train, *FP32, "--out", "gpu")[-1]
    on_cpu = flashcnn.json(*train, "--out", "cpu")[-1]
    assert (on_gpu["device"], on_gpu["precision"]) == ("cuda:0", "fp32")
    losses = [
        on_gpu["test_loss"],
        flashcnn.json("eval", "gpu")[0]["loss"],
        flashcnn.json("eval", "cpu", *FP32)[0]["loss"],
    ]
    assert losses == pytest.approx([on_cpu["test_loss"]] * 3, rel=1e-4)
    assert flashcnn.json("train", "--resume", "gpu", "--epochs", 2)[0]["epoch"] == 2


@pytest.mark.parametrize("engine", ["auto", "layered"])
def test_eval_computes_as_training_tested(flashcnn, train, engine):
    trained = flashcnn.json(*train, "--device", "cuda", "--engine", engine, "--out", "model")[-1]
    (result,) = flashcnn.json("eval", "model", "--device", "cuda")
    assert (result["engine"], result["precision"]) == (trained["engine"], trained["precision"])
    assert result["loss"] == pytest.approx(trained["test_loss"], rel=1e-6)


def test_bytes_of_a_small_range_are_scaled_on_the_gpu(flashcnn, tmp_path):
    images, labels = blobs(10)
    write_idx(tmp_path / "dim", (images // 16, labels), (images[:5] // 17, labels[:5]))
    train = ("train", "--data", "dim", "--model", MODEL, "--batch", 4, "--shift", 1, "--lr", 0.01)
    on_cpu, on_gpu = (
        flashcnn.json(*train, "--device", device)[-1]["test_loss"] for device in ("cpu", "cuda")
    )
    assert on_gpu == pytest.approx(on_cpu, rel=0.01)  # bf16 has 8 significant bits.


def test_predict_gives_pictures_and_arrays_the_cpus_answers(flashcnn, train, tmp_path):
    flashcnn.run(*train, "--out", "model")
    images = blobs(2)[0]
    np.save(tmp_path / "both.npy", images)
    for name, image in zip("ab", images, strict=True):
        Image.fromarray(image).save(tmp_path / f"{name}.png")
    on_cpu, on_gpu = (
        [line["probabilities"] for line in flashcnn.json("predict", "model", *words)]
        for words in (("both.npy", "both.npy"), ("a.png", "b.png", "both.npy", *FP32))
    )
    assert np.array(on_gpu) == pytest.approx(np.array(on_cpu), rel=1e-4)


@pytest.mark.parametrize("precision", ["fp32", "auto"])
def test_resuming_is_exact(flashcnn, train, tmp_path, precision):
    flags = ("--device", "cuda", "--precision", precision)
    flashcnn.run(*train, *flags, "--epochs", 2, "--out", "whole")
    flashcnn.run(*train, *flags, "--out", "halves")
    flashcnn.run("train", "--resume", "halves", "--device", "cuda", "--epochs", 2)
    assert_same_run(tmp_path / "whole", tmp_path / "halves")


def fashion(split, count):
    def read(name, header, size):
        with gzip.open(FASHION / f"{split}-{name}-ubyte.gz") as file:
            return np.frombuffer(file.read(header + count * size), np.uint8, offset=header)

    return read("images-idx3", 16, 784).reshape(count, 28, 28), read("labels-idx1", 8, 1)


def test_the_default_run_is_fused_and_learns_as_the_cpu_does(flashcnn, tmp_path):
    data = write_idx(tmp_path / "slice", fashion("train", 1100), fashion("t10k", 100))
    on_cpu, on_gpu = (
        flashcnn.json("train", "--data", data, "--epochs", 1, "--device", device)[-1]
        for device in ("cpu", "auto")
    )
    assert (on_gpu["device"], on_gpu["engine"]) == ("cuda:0", "fused")
    assert on_gpu["test_loss"] == pytest.approx(on_cpu["test_loss"], rel=0.02)


def test_the_layered_engine_learns_a_slice_of_real_data(flashcnn, tmp_path):
    data = write_idx(tmp_path / "slice", fashion("train", 400), fashion("t10k", 100))
    result = flashcnn.json("train", "--data", data, "--batch", 16, "--lr", 0.005, *FP32)[-1]
    assert result["test_accuracy"] > 0.5  # Chance is 0.1.


def test_a_sweep_continues_on_the_gpu(flashcnn, train):
    sweep = ("sweep", *train[1:], "--device", "cuda", "--out", "results")
    flashcnn.run(*sweep)
    earlier, later, summary = flashcnn.json(*sweep, "--seeds", 2)
    assert (earlier["resumed"], later["resumed"]) == (True, False)
    assert (summary["device"], summary["seeds"], summary["diverged_seeds"]) == ("cuda:0", 2, 0)
