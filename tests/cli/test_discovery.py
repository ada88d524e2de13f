"""Every candidate in a directory is used, is named as unused, or is an error."""

import numpy as np
import pytest
from making import blobs, write, write_csv, write_image_files


def build(root, layout):
    """`layout` maps a CSV file to its row count, or a directory to its images' subdirectories."""
    for seed, (name, content) in enumerate(layout.items()):
        if isinstance(content, int):
            write_csv(root / name, *blobs(content, seed=seed))
        else:
            write_image_files(root / name, blobs(len(content), seed=seed)[0], content)
    return root


ABC = ["a", "b", "c"]
VEHICLES = [f"{name}/{time}" for name in ("bus", "train", "van") for time in ("day", "night")]
# The layout, the class counts of each split, and what is named as unused.
LAYOUTS = {
    "counts in names": ({"d_train_9.csv": 9, "d_test_3.csv": 3}, [[3] * 3, [1] * 3], None),
    "dev": ({"train": ABC * 2, "dev": ABC}, [[2] * 3, [1] * 3], None),
    "test before val": ({"train": ABC, "test": ABC * 2, "val": ABC}, [[1] * 3, [2] * 3], "val/"),
    "unlabelled test": (
        {"train": ABC, "test": ["."], "valid": ABC * 2},
        [[1] * 3, [2] * 3],
        "the test split, which has no labels",
    ),
    "wrapped test": ({"train": ABC, "val": ["images"] * 2}, [[1] * 3, []], None),
    "wrapped splits": ({"training/train": ABC * 2, "training/test": ABC}, [[2] * 3, [1] * 3], None),
    "padded numbers": ({"train": ["00", "01"], "test": ["0", "1", "1"]}, [[1, 1], [1, 2]], None),
    "class named train": ({".": VEHICLES}, [[2] * 3], None),
    "plots": ({"train.csv": 6, ".": ["plots", "samples"]}, [[2] * 3], "plots/, samples/"),
    "other directory": ({"train": ABC * 2, "extra": ABC}, [[2] * 3], "extra/"),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout_is_read_and_the_rest_is_named(flashcnn, tmp_path, name):
    layout, class_counts, unused = LAYOUTS[name]
    directory = build(tmp_path / "set", layout)
    assert [line["class_counts"] for line in flashcnn.json("data", directory)] == class_counts
    notes = flashcnn.run("data", directory).stdout.splitlines()
    expected = [f"not used: {unused}"] if unused else []
    assert [note for note in notes if note.startswith("not used")] == expected


ERRORS = {
    "(trainingSample, trainingSet)": {"trainingSet": ABC * 2, "trainingSample": ABC},
    "(train_1, train_2)": {"train_1": ABC, "train_2": ABC},
    "(train1, train2)": {"train1": ABC, "train2": ABC},
    "(train.csv, train_data.csv)": {"train.csv": 6, "train_data.csv": 6},
    "test splits (test_1.csv, test_2.csv)": {"train.csv": 6, "test_1.csv": 3, "test_2.csv": 3},
    "(digits.csv, its class subdirectories)": {"digits.csv": 6, ".": ["plots", "samples"]},
    "Dataset could be one class, or a data set of 3": {"Dataset": ABC, "Examples": ["."]},
    "test split (x, y) has no class in common": {"train": ABC, "test": ["x", "y"]},
}


@pytest.mark.parametrize("cause", ERRORS)
def test_an_ambiguous_layout_is_an_error(flashcnn, tmp_path, cause):
    assert cause in flashcnn.error("data", build(tmp_path / "set", ERRORS[cause]))


def test_a_list_of_files_is_no_candidate(flashcnn, tmp_path):
    directory = build(tmp_path / "set", {"train": ABC})
    write(directory / "train.csv", "width,height,class,path\n8,8,0,a/00.png\n")
    assert "not used: train.csv" in flashcnn.run("data", directory).stdout


def test_a_link_to_a_parent_is_not_followed(flashcnn, tmp_path):
    directory = build(tmp_path / "set", {".": ABC})
    (directory / "a/loop").symlink_to(directory)
    assert flashcnn.json("data", directory)[0]["class_counts"] == [1] * 3


def test_each_class_may_have_its_own_array(flashcnn, tmp_path):
    images, labels = blobs(12)
    names = np.array(["cup", "hat", "sun"])
    for label, name in enumerate(names):
        np.save(write(tmp_path / f"set/{name}.npy", ""), images[labels == label].reshape(4, -1))
    order = labels.argsort(kind="stable")
    flashcnn.assert_reads("set", images[order], names[labels[order]])


def test_numbered_parts_are_not_classes(flashcnn, tmp_path):
    for name in ("part1", "part2"):
        np.save(write(tmp_path / f"set/{name}.npy", ""), blobs(3)[0])
    assert "(part1.npy, part2.npy)" in flashcnn.error("data", "set")


def test_unused_arrays_of_an_archive_are_named(flashcnn, tmp_path):
    x, y = blobs(6)
    np.savez(tmp_path / "set.npz", x_train=x, y_train=y, x_test=x, y_test=y, x_val=x, y_val=y)
    assert "not used: x_val [6, 8, 8], y_val [6]" in flashcnn.run("data", "set.npz").stdout
