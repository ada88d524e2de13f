import json
import os
import pty

import numpy as np
import pytest
from making import FASHION, blobs, read_safetensors, safetensors_bytes, write, write_idx


def test_json_has_a_line_per_epoch_and_a_result(flashcnn, data):
    *epochs, result = flashcnn.json(
        "train", "--data", data, "--model", "mlp", "--epochs", 3, "--batch", 8
    )
    assert [line["epoch"] for line in epochs] == [1, 2, 3]
    assert epochs[-1]["loss"] < epochs[0]["loss"] / 2
    assert result["test_accuracy"] == 1
    assert result["train_seconds"] == pytest.approx(sum(line["seconds"] for line in epochs))
    assert result["images_per_second"] == pytest.approx(3 * 96 / result["train_seconds"])
    assert (result["device"], result["engine"], result["precision"]) == ("cpu", "fused", "fp32")


def test_it_learns_real_data(flashcnn):
    flags = ("--model", "mlp", "--limit", 3000, "--epochs", 1, "--batch", 32)
    assert flashcnn.json("train", "--data", FASHION, *flags)[-1]["test_accuracy"] > 0.72


def test_a_preset_brings_its_recipe_and_flags_override_it(flashcnn, data, tmp_path):
    def recipe(*flags):
        flashcnn.run("train", "--data", data, "--epochs", 0, "--out", "model", *flags)
        return json.loads(read_safetensors(tmp_path / "model")[1]["recipe"])

    plain = recipe("--model", "flatten dense(3)")
    assert (plain["optimizer"], plain["lr"], plain["schedule"]) == ("adam", 0.001, "constant")
    preset = recipe("--model", "mlp")
    assert preset["schedule"] == "triangle"
    given = {"batch": 7, "optimizer": "adamw", "lr": 0.25, "beta1": 0.6}
    given |= {"beta2": 0.7, "epsilon": 1e-3, "weight_decay": 0.1, "warmup": 0.3, "loss": "mse"}
    given |= {"shift": 2, "validation": 0.2, "seed": 2**64 - 1, "init": "zeros"}
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in given.items()]
    assert recipe("--model", "mlp", "--no-shuffle", *flags) == preset | given | {"shuffle": False}


def get_recipe(flashcnn, *flags):
    flashcnn.run("train", *flags, "--out", "model")
    return json.loads(read_safetensors(flashcnn.directory / "model")[1]["recipe"])


@pytest.mark.parametrize(
    "model", [(), ("--model", "lenet5"), ("--model", "conv(16,3) relu flatten dense(3)")]
)
def test_a_small_data_set_gets_enough_steps(flashcnn, tmp_path, model):
    write_idx(tmp_path / "small", blobs(60), blobs(90, seed=1))
    assert flashcnn.json("train", "--data", "small", *model)[-1]["test_accuracy"] == 1


def test_the_default_recipe_learns_700_real_images(flashcnn):
    assert flashcnn.json("train", "--data", FASHION, "--limit", 700)[-1]["test_accuracy"] > 0.72


def test_epochs_or_batch_turn_off_the_scaling_of_the_recipe(flashcnn, data):
    job = ("--data", data, "--model", "flatten dense(3)")
    recipes = [get_recipe(flashcnn, *job, *flags) for flags in ([], ["--epochs=2"], ["--batch=5"])]
    assert [(r["epochs"], r["batch"]) for r in recipes] == [(100, 32), (2, 128), (1, 5)]


def test_adamw_has_pytorchs_default_weight_decay(flashcnn, data):
    job = ("--data", data, "--model", "mlp", "--epochs", 0, "--optimizer")
    cases = (["adamw"], ["adamw", "--weight-decay=0"], ["adam"])
    assert [get_recipe(flashcnn, *job, *flags)["weight_decay"] for flags in cases] == [0.01, 0, 0]


def test_imbalanced_classes_get_a_balanced_accuracy(flashcnn, tmp_path):
    # With all weights zero, every image is given class 0.
    write_idx(
        tmp_path / "skewed", blobs(4, classes=2), (blobs(10, seed=1)[0], np.uint8([0] * 9 + [1]))
    )
    train = ("train", "--data", "skewed", "--model", "logistic", "--init", "zeros", "--epochs", 0)
    assert flashcnn.json(*train, "--out", "model")[-1]["test_balanced_accuracy"] == 0.5
    assert flashcnn.json("eval", "model")[0]["balanced_accuracy"] == 0.5
    for command in (train, ("eval", "model"), ("report", "model", "--out", "page.html")):
        assert "accuracy 90.00% (balanced 50.00%)" in flashcnn.run(*command).stdout


def test_a_limit_on_sorted_data_takes_every_class(flashcnn, tmp_path):
    images, labels = blobs(90)
    order = labels.argsort(kind="stable")
    write_idx(tmp_path / "sorted", (images[order], labels[order]), blobs(30, seed=1))
    train = ("train", "--data", "sorted", "--model", "logistic", "--limit", 12)
    assert flashcnn.json(*train)[-1]["test_accuracy"] == 1


def test_a_preset_adapts_to_the_shape_and_the_classes(flashcnn, tmp_path):
    images, labels = blobs(20, (14, 16, 3), classes=5)
    np.savez(tmp_path / "rgb.npz", x=images, y=labels)
    flashcnn.run("train", "--data", "rgb.npz", "--model", "keras", "--epochs", 0, "--out", "model")
    tensors, _ = read_safetensors(tmp_path / "model")
    assert tensors["0.weight"].shape == (32, 3, 3, 3)
    assert tensors["8.weight"].shape == (5, 64 * 2 * 2)


def test_one_step_from_given_weights_is_gradient_descent(flashcnn, tmp_path):
    # Label 1 is absent, and label 2 must still be output 2.
    images, labels = blobs(4, classes=2)
    write_idx(tmp_path / "few", (images, labels * 2), (images, labels * 2))
    weight = np.random.default_rng(0).normal(0, 0.1, (4, 64))
    write(tmp_path / "start", safetensors_bytes({"1.weight": weight}))
    step = ("--optimizer", "sgd", "--lr", 0.5, "--limit", 3, "--init", "start", "--out", "model")
    step += ("--epochs", 1)
    flashcnn.run("train", "--data", "few", "--model", "flatten dense(4,bias=0)", *step)

    x = images[:3].reshape(3, 64) / 255
    exponentials = np.exp(x @ weight.T)
    error = exponentials / exponentials.sum(1, keepdims=True) - np.eye(4)[labels[:3] * 2]
    trained = read_safetensors(tmp_path / "model")[0]["1.weight"]
    assert np.allclose(trained, weight - 0.5 * error.T @ x / 3, atol=1e-6)


def test_a_file_sorted_by_label_is_tested_and_validated_on_random_samples(flashcnn, tmp_path):
    images, labels = blobs(300)
    np.savez(tmp_path / "sorted.npz", x=images[labels.argsort()], y=np.sort(labels))
    train = ("train", "--data", "sorted.npz", "--model", "mlp", "--validation", 0.34, "--batch", 8)
    run = flashcnn.run(*train, "--out", "model", "--json")
    assert "a random 30 of the 300 images are held out" in run.stderr
    assert json.loads(run.stdout.splitlines()[-2])["validation_accuracy"] == 1
    (judged,) = flashcnn.json("eval", "model")
    assert all(sum(row) > 0 for row in judged["confusion"])


def test_a_single_class_is_pointed_out(flashcnn, tmp_path):
    images, labels = blobs(10, classes=1)
    write_idx(tmp_path / "turtles", (images, labels + 1), (images, labels + 1))
    assert "one class, '1'" in flashcnn.error("train", "--data", "turtles", "--model", "mlp")
    assert (
        "one class, '1'"
        in flashcnn.run("train", "--data", "turtles", "--model", "flatten dense(2)").stdout
    )


def test_data_without_labels_is_rejected(flashcnn, tmp_path):
    np.save(tmp_path / "bare.npy", blobs(5)[0])
    assert "have no labels" in flashcnn.error("train", "--data", "bare.npy")


@pytest.mark.parametrize("epochs", [1, 5])
def test_a_run_that_diverges_overwrites_nothing(flashcnn, data, tmp_path, epochs):
    precious = tmp_path / "model"
    flashcnn.run("train", "--data", data, "--model", "mlp", "--out", precious)
    before = precious.read_bytes()
    flags = (
        "--model",
        "mlp",
        "--optimizer",
        "sgd",
        "--lr",
        1e30,
        "--schedule",
        "constant",
        "--epochs",
        epochs,
    )
    assert "diverged" in flashcnn.error("train", "--data", data, *flags, "--out", precious)
    assert precious.read_bytes() == before


def test_the_progress_bar_shows_on_a_terminal_only(flashcnn, data):
    train = ("train", "--data", data, "--model", "mlp", "--epochs", 1)
    screen, terminal = pty.openpty()
    flashcnn.run(*train, stderr=terminal)
    assert b"epoch 1/1 [====" in os.read(screen, 4096)
    piped = flashcnn.run(*train)
    assert piped.stderr == ""
    assert "dense(128)" in piped.stdout
    assert "\r" not in piped.stdout
