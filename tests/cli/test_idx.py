import gzip
import struct

import numpy as np
import pytest
from making import blobs, idx_bytes, write, write_idx

TRAIN, TEST = blobs(12), blobs(6, seed=1)


def assert_finds_both_splits(flashcnn, data):
    lines = flashcnn.json("data", data)
    assert [(line["split"], line["count"]) for line in lines] == [("train", 12), ("test", 6)]
    assert [line["pixel_mean"] for line in lines] == pytest.approx(
        [TRAIN[0].mean() / 255, TEST[0].mean() / 255]
    )


@pytest.mark.parametrize(
    "spelling",
    [
        {},
        {"name": "{split}-{what}-idx{n}-ubyte.gz", "pack": True},
        {"name": "{split}-{what}-idx{n}-ubyte.gz"},
        {"pack": True},
        {"name": "{split}-{what}.idx{n}-ubyte"},
        {"name": "{split}-{what}-idx{n}-ubyte/{split}-{what}-idx{n}-ubyte"},
        {"name": "KMNIST/raw/{split}-{what}-idx{n}-ubyte"},
        {"name": "{split}/{split}_{what}_idx{n}_ubyte", "test_name": "test"},
    ],
)
def test_files_are_found_under_their_real_names(flashcnn, tmp_path, spelling):
    assert_finds_both_splits(flashcnn, write_idx(tmp_path / "set", TRAIN, TEST, **spelling))


def test_packed_and_unpacked_side_by_side_are_one_data_set(flashcnn, tmp_path):
    write_idx(tmp_path / "set", TRAIN, TEST, name="{split}-{what}-idx{n}-ubyte.gz", pack=True)
    write(tmp_path / "set/._train-images-idx3-ubyte", "left by macOS")
    assert_finds_both_splits(flashcnn, write_idx(tmp_path / "set", TRAIN, TEST))


@pytest.mark.parametrize("what", ["images-idx3", "labels-idx1"])
def test_one_file_brings_its_partner(flashcnn, tmp_path, what):
    write_idx(tmp_path, TRAIN, TEST)
    flashcnn.assert_reads(f"train-{what}-ubyte", *TRAIN)


def test_emnist_is_upright_and_keeps_its_labels(flashcnn, tmp_path):
    images, labels = TRAIN
    name = "emnist-letters-{split}-{what}-idx{n}-ubyte"
    write_idx(tmp_path / "set", (images.transpose(0, 2, 1), labels + 1), name=name)
    flashcnn.assert_reads("set", images, labels + 1)
    assert [line["label"] for line in flashcnn.json("predict", "means", "set")] == list(labels + 1)


def test_qmnist_has_its_class_in_the_first_column(flashcnn, tmp_path):
    extended = np.arange(12 * 8, dtype=np.int32).reshape(12, 8) + 70000
    extended[:, 0] = TRAIN[1]
    write(tmp_path / "set/qmnist-train-images-idx3-ubyte", idx_bytes(TRAIN[0]))
    write(tmp_path / "set/qmnist-train-labels-idx2-int", idx_bytes(extended))
    flashcnn.assert_reads("set", *TRAIN)


def test_several_data_sets_are_never_mixed(flashcnn, tmp_path):
    write_idx(tmp_path / "sets", TRAIN, TEST, name="big-digits-{split}-{what}-idx{n}-ubyte")
    write_idx(tmp_path / "sets", TEST, TRAIN, name="big-letters-{split}-{what}-idx{n}-ubyte")
    assert "several data sets (big-digits-train" in flashcnn.error("data", "sets")
    assert_finds_both_splits(flashcnn, "sets/big-digits")


@pytest.mark.parametrize("missing", ["train-labels-idx1-ubyte", "t10k-images-idx3-ubyte"])
def test_a_missing_file_is_named(flashcnn, tmp_path, missing):
    (write_idx(tmp_path / "set", TRAIN, TEST) / missing).unlink()
    assert f"looked for the {missing.split('-')[1]} of" in flashcnn.error("data", "set")


def test_a_directory_without_data_says_what_is_there(flashcnn, tmp_path):
    write(tmp_path / "set/notes.md", "nothing")
    message = flashcnn.error("data", "set")
    assert "train-images-idx3-ubyte" in message
    assert "It holds notes.md" in message


GOOD = idx_bytes(TRAIN[0])
HUGE = struct.pack(">4I", 0x803, 2**32 - 1, 28, 28)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (GOOD[:-1], "declares 768 bytes for [12, 8, 8], and it has 767"),
        (GOOD + b"xy", "declares 768 bytes for [12, 8, 8], and it has 770"),
        (gzip.compress(GOOD[:-1]), "declares 768 bytes for [12, 8, 8], and it has 767"),
        (gzip.compress(GOOD + b"xy"), "declares 768 bytes for [12, 8, 8], and it has 770"),
        (HUGE + b"x", "declares 3367254359280 bytes"),
        (gzip.compress(HUGE + b"x"), "and it has 1 "),
        (gzip.compress(HUGE + bytes(65 << 20), 1), "exceed the limit"),
        (gzip.compress(GOOD)[:-20], "truncated"),
        (gzip.compress(GOOD)[:-8] + bytes(8), "corrupt"),
        (GOOD[:10], "within its header"),
        (idx_bytes(TRAIN[0][:11]), "12 labels for 11 images"),
        (idx_bytes(TRAIN[0][:0]), "no images"),
        (b"", "empty"),
        (b"<!DOCTYPE html><title>403</title>", "web page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_rejected_with_its_cause(flashcnn, tmp_path, content, cause):
    write(write_idx(tmp_path / "set", TRAIN) / "train-images-idx3-ubyte", content)
    assert cause in flashcnn.error("data", "set")
