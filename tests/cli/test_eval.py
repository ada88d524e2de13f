import json
import shutil

import numpy as np
import pytest
from making import blobs, write, write_csv, write_idx, write_image_files
from PIL import Image


@pytest.fixture
def pets(flashcnn, tmp_path):
    """A model that is always right about cats, dogs and emus."""
    images, labels = blobs(90)
    np.savez(tmp_path / "pets.npz", x=images, y=np.array(["cat", "dog", "emu"])[labels])
    return flashcnn.json(
        "train", "--data", "pets.npz", "--model", "mlp", "--batch", 8, "--out", "model"
    )[-1]


def test_classes_are_matched_by_name_and_mistakes_are_tabled(flashcnn, pets, tmp_path):
    images, _ = blobs(6, seed=5)  # Cat, dog, emu, cat, dog, emu.
    np.savez(tmp_path / "new.npz", x=images, y=["dog", "dog", "emu", "emu", "dog", "dog"])
    (result,) = flashcnn.json("eval", "model", "--data", "new.npz")
    assert (result["count"], result["accuracy"]) == (6, 0.5)
    assert result["labels"] == ["cat", "dog", "emu"]
    assert result["confusion"] == [[0, 0, 0], [1, 2, 1], [1, 0, 1]]
    assert result["class_accuracy"] == [None, 0.5, 0.5]
    table = [
        line.split()
        for line in flashcnn.run("eval", "model", "--data", "new.npz").stdout.splitlines()
    ]
    assert ["dog", "4", "50.00%", "1", "2", "1"] in table


@pytest.mark.parametrize("flags", [[], ["--data", "copy.npz"]])
def test_on_its_own_data_only_what_was_held_out_counts(flashcnn, pets, tmp_path, flags):
    shutil.copy(tmp_path / "pets.npz", tmp_path / "copy.npz")
    (result,) = flashcnn.json("eval", "model", *flags)
    assert result["count"] == 9
    assert result["loss"] == pytest.approx(pets["test_loss"], rel=1e-5)


def test_the_test_split_is_used(flashcnn, data):
    flashcnn.run("train", "--data", data, "--model", "mlp", "--out", "model")
    assert flashcnn.json("eval", "model")[0]["count"] == 30


def test_training_images_stay_out_after_files_change(flashcnn, tmp_path):
    directory = write_image_files(tmp_path / "set", *blobs(40))
    flashcnn.run("train", "--data", "set", "--model", "logistic", "--out", "model")
    (before,) = flashcnn.json("eval", "model")
    assert before["count"] == 4

    for file in list(directory.glob("*/*.png")):
        file.rename(file.with_name(f"{file.stem[::-1]}-renamed.png"))
    (renamed,) = flashcnn.json("eval", "model")
    assert (renamed["count"], renamed["loss"]) == (4, pytest.approx(before["loss"]))

    write_image_files(directory, *blobs(3, seed=7))
    for command in (("eval", "model"), ("report", "model", "--out", "page.html")):
        run = flashcnn.run(*command, "--json")
        assert json.loads(run.stdout)["count"] == 7
        assert "36 of the 43 images are in the model's training split" in run.stderr
    assert flashcnn.json("eval", "model", "--include-training")[0]["count"] == 43


def test_training_images_are_recognised_in_another_format(flashcnn, data, tmp_path):
    flashcnn.run("train", "--data", data, "--model", "logistic", "--limit", 50, "--out", "model")
    images, labels = blobs(96)
    floats = images / 255
    floats[-1, 0, 0] = 0.123  # The file is then no longer stored as bytes.
    np.savez(tmp_path / "floats.npz", x=floats[::-1], y=labels[::-1])
    assert flashcnn.json("eval", "model", "--data", "floats.npz")[0]["count"] == 46
    write_csv(tmp_path / "seen.csv", images[:9], labels[:9])
    assert "trained on all 9 images" in flashcnn.error("eval", "model", "--data", "seen.csv")


def test_copies_of_training_images_are_not_held_out(flashcnn, tmp_path):
    images, labels = blobs(150)
    images[100:], labels[100:] = images[:50], labels[:50]
    np.savez(tmp_path / "set.npz", x=images, y=labels)
    run = flashcnn.run("train", "--data", "set.npz", "--model", "mlp", "--out", "model", "--json")
    (result,) = flashcnn.json("eval", "model")
    assert f"{15 - result['count']} held-out images are copies" in run.stderr
    assert result["loss"] == pytest.approx(json.loads(run.stdout.splitlines()[-1])["test_loss"])


def spoilt(images):
    """Images that are refused if they are read."""
    return np.full(images.shape, 999)


@pytest.mark.parametrize("form", ["one archive", "two archives", "csv"])
def test_the_training_split_is_left_unread(flashcnn, data, tmp_path, form):
    flashcnn.run("train", "--data", data, "--model", "mlp", "--out", "model")
    (x, y), (x_test, y_test) = blobs(9), blobs(30, seed=1)
    directory = tmp_path / "set"
    directory.mkdir()
    if form == "one archive":
        np.savez(directory / "all.npz", x_train=spoilt(x), y_train=y, x_test=x_test, y_test=y_test)
    elif form == "two archives":
        np.savez(directory / "train.npz", x=spoilt(x), y=y)
        np.savez(directory / "test.npz", x=x_test, y=y_test)
    else:
        write_csv(directory / "train.csv", spoilt(x), y)
        write_csv(directory / "test.csv", x_test, y_test)
    assert "999" in flashcnn.error("data", directory)
    assert flashcnn.json("eval", "model", "--data", directory) == flashcnn.json("eval", "model")
    assert len(flashcnn.json("predict", "model", directory)) == 30


def test_an_archives_own_test_split_comes_before_another_file(flashcnn, tmp_path):
    (x, y), (x_test, y_test) = blobs(9), blobs(6, seed=1)
    (tmp_path / "set").mkdir()
    np.savez(tmp_path / "set/pets.npz", x_train=x, y_train=y, x_test=x_test, y_test=y_test)
    np.savez(tmp_path / "set/pets_val.npz", *blobs(3))
    flashcnn.run("train", "--data", "set", "--model", "mlp", "--out", "model")
    assert flashcnn.json("data", "set")[1]["count"] == 6
    assert flashcnn.json("eval", "model")[0]["count"] == 6


def test_unlabelled_test_images_leave_it_to_what_was_held_out(flashcnn, tmp_path):
    for index, (image, label) in enumerate(zip(*blobs(33), strict=True)):
        directory = f"set/train/{label}" if index < 30 else "set/test"
        Image.fromarray(image).save(write(tmp_path / directory / f"{index}.png", ""))
    trained = flashcnn.json("train", "--data", "set", "--model", "mlp", "--out", "model")[-1]
    (result,) = flashcnn.json("eval", "model")
    assert result["count"] == 3
    assert result["loss"] == pytest.approx(trained["test_loss"], rel=1e-5)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        (
            {"x": blobs(2)[0], "y": ["cat", "yak"]},
            "label 'yak', and the model knows only cat, dog, emu",
        ),
        ({"x": blobs(2, (9, 9))[0], "y": ["cat", "dog"]}, "1x9x9, and 1x8x8 are needed"),
        ({"x": blobs(2)[0]}, "no labels"),
    ],
)
def test_data_that_does_not_fit_the_model_is_rejected(flashcnn, pets, tmp_path, arrays, cause):
    np.savez(tmp_path / "other.npz", **arrays)
    assert cause in flashcnn.error("eval", "model", "--data", "other.npz")


def test_fine_tuning_remembers_the_images_of_the_initial_checkpoint(flashcnn, tmp_path):
    first, second = blobs(30), blobs(30, seed=1)
    write_idx(tmp_path / "first", first, blobs(9, seed=2))
    write_idx(tmp_path / "second", second, [array[:4] for array in first])
    write_idx(tmp_path / "all", list(map(np.concatenate, zip(first, second, strict=True))))
    job = ("train", "--model", "logistic", "--epochs", 1)
    flashcnn.run(*job, "--data", "first", "--out", "base")
    run = flashcnn.run(*job, "--data", "second", "--init", "base", "--out", "tuned")
    assert "4 of the 4 test images are training images of base" in run.stdout
    flashcnn.run("train", "--resume", "tuned", "--epochs", 2, "--out", "resumed")
    for checkpoint in ("tuned", "resumed"):
        assert flashcnn.json("eval", checkpoint, "--data", "all")[0]["count"] == 4
