"""The training split decides one scale, which every later input gets."""

import numpy as np
import pytest
from making import blobs, write_image_files

X, Y = blobs(12)
LATER = blobs(3, seed=1)[0]


def to_sixteenths(images):
    return np.rint(images / 255 * 16).astype(np.uint8)


def with_fraction(images):
    values = images.astype(np.float32)
    values[0, 0, 0] = 0.5
    return values


def train_on(flashcnn, images):
    np.savez(flashcnn.directory / "train.npz", x=images, y=Y)
    flashcnn.run("train", "--data", "train.npz", "--model", "logistic", "--epochs=0", "--out=model")


def get_inputs(flashcnn, data):
    lines = flashcnn.json("predict", "model", data, "--show")
    return np.reshape([line["input"] for line in lines], (-1, 8, 8))


# The training images, later images, and the divisor that the later ones get.
SCALES = {
    "8 bits": (X, LATER, 255),
    "dim later images": (X, LATER * 0.1, 255),
    "0 to 16": (to_sixteenths(X), to_sixteenths(LATER) // 2, 16),
    "fraction later": (to_sixteenths(X), with_fraction(to_sixteenths(LATER)), 16),
    "fraction in training": (with_fraction(to_sixteenths(X)), to_sixteenths(LATER), 16),
    "bytes of 0 and 1": (np.uint8(X > 99), np.uint8(LATER > 99), 1),
    "12 bits": (X.astype(np.uint16) * 16, LATER.astype(np.uint16), 4080),
    "16 bits": (X.astype(np.uint16) * 257, LATER.astype(np.uint16), 65535),
    "standardised": (X / 80 - 1.3, LATER / 80 - 1.3, 1),
    "8 bits, then 0 to 1": (X, LATER / 255, 1),
    "0 to 1, then 8 bits": (X / 255, LATER, 255),
}


@pytest.mark.parametrize("name", SCALES)
def test_later_arrays_get_the_training_scale(flashcnn, tmp_path, name):
    training, later, divisor = SCALES[name]
    train_on(flashcnn, training)
    np.save(tmp_path / "later.npy", later)
    assert get_inputs(flashcnn, "later.npy") == pytest.approx(later / divisor, abs=1e-6)


@pytest.mark.parametrize("name", ["8 bits", "0 to 16", "bytes of 0 and 1", "0 to 1, then 8 bits"])
def test_later_image_files_get_the_training_scale(flashcnn, tmp_path, name):
    training, later, divisor = SCALES[name]
    train_on(flashcnn, training)
    directory = write_image_files(tmp_path / "later", later, "aaa")
    assert get_inputs(flashcnn, directory) == pytest.approx(later / divisor, abs=1e-6)


@pytest.mark.parametrize("name", SCALES)
def test_the_test_split_gets_the_training_scale(flashcnn, tmp_path, name):
    training, later, divisor = SCALES[name]
    np.savez(tmp_path / "set.npz", x_train=training, y_train=Y, x_test=later, y_test=Y[:3])
    assert flashcnn.json("data", "set.npz")[1]["pixel_mean"] == pytest.approx(
        later.mean() / divisor
    )


@pytest.mark.parametrize("execution", ["--engine=fused", "--engine=layered", "--device=reference"])
def test_scaled_bytes_train_as_the_equal_floats_do(flashcnn, tmp_path, execution):
    np.savez(tmp_path / "bytes.npz", x=to_sixteenths(X), y=Y)
    np.savez(tmp_path / "floats.npz", x=to_sixteenths(X) / 16, y=Y)
    flags = ("--model", "lenet5", "--epochs", 3, "--shift", 1, execution)
    from_bytes, from_floats = (
        flashcnn.json("train", "--data", data, *flags)[-1]["test_loss"]
        for data in ("bytes.npz", "floats.npz")
    )
    assert from_bytes == from_floats


@pytest.mark.parametrize(
    ("training", "later", "ranges"),
    [
        (to_sixteenths(X), LATER, ("0 to 255", "0 to 16")),
        (to_sixteenths(X), LATER / 255, ("0 to 1", "0 to 16")),
        (X / 127.5 - 1, LATER / 255, ("0 to 1", "-1 to 1")),
        (X / 255, LATER / 127.5 - 1, ("-1 to 1", "0 to 1")),
        (X / 255, to_sixteenths(LATER), ("0 to 16", "0 to 1")),
        (X, LATER > 99, ("0 to 1", "0 to 255")),
    ],
)
def test_another_scale_is_an_error_with_both_ranges(flashcnn, tmp_path, training, later, ranges):
    train_on(flashcnn, training)
    np.savez(tmp_path / "later.npz", x=later, y=Y[:3])
    expected = "from {}, which cannot be on the scale of the training images, from {};"
    assert expected.format(*ranges) in flashcnn.error("eval", "model", "--data", "later.npz")


def test_image_files_cannot_be_on_a_signed_scale(flashcnn, tmp_path):
    train_on(flashcnn, X / 127.5 - 1)
    write_image_files(tmp_path / "later", LATER, "012")
    for command in (("predict", "model", "later"), ("eval", "model", "--data", "later")):
        assert "training images, from -1 to 1" in flashcnn.run(*command, status=1).stderr
