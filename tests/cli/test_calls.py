"""Right and wrong calls, and what the command says about itself."""

import re
import shlex
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--epoch", "1"], "--epoch"),
        (["--epochs"], "--epochs"),
        (["--epochs", "1.5"], "--epochs: '1.5' is not an integer"),
        (["--epochs", "-1"], "epochs must be at least 0"),
        (["--batch", "99999999999"], "--batch"),
        (["--batch", "0"], "batch must be at least 1"),
        (["--limit", "0"], "--limit: it must be at least 1"),
        (["--seed", "-1"], "--seed"),
        (["--lr", "nan"], "--lr: 'nan' is not a number"),
        (["--validation", "1"], "validation fraction"),
        (["--optimizer", "lion"], "not one of sgd, adam, adamw"),
        (
            ["--schedule", "cosine", "--warmup", "0.1"],
            "--warmup has no effect with --schedule cosine",
        ),
        (["--momentum", "0.9"], "--momentum has no effect with --optimizer adam"),
        (["--optimizer", "sgd", "--beta2", "0.9"], "--beta2 has no effect with --optimizer sgd"),
        (["--label-column", "last"], "--label-column applies to CSV files"),
        (["--device", "tpu"], "not one of auto, cuda"),
        (["--engine", "jet"], "--engine"),
        (["--shape", "8"], "--shape"),
        (["--out", ""], "--out: it is empty"),
        (["--model", "resnet"], "neither a layer list nor a preset"),
        (["--model", "conv(4,99) flatten dense(3)"], "window does not fit"),
        (["--model", "flatten dense(2)"], "3 classes"),
    ],
)
def test_a_usage_error_gets_one_line_and_status_2(flashcnn, data, flags, cause):
    assert cause in flashcnn.error(
        "train", "--json", "--data", data, "--model", "mlp", *flags, status=2
    )


@pytest.mark.parametrize(
    "words", [[], ["fit"], ["eval"], ["predict", "model"], ["data"], ["info", "x"]]
)
def test_missing_or_extra_words_point_to_help(flashcnn, words):
    assert "--help" in flashcnn.error(*words, status=2)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--device", "cuda:999"], "(?i)cuda|gpu"),
        (["--device", "reference", "--precision", "bf16"], "bf16"),
    ],
)
def test_a_choice_that_cannot_be_met_is_a_failure(flashcnn, data, flags, cause):
    assert re.search(cause, flashcnn.error("train", "--data", data, "--model", "mlp", *flags))


def test_info_lists_devices_and_variants(flashcnn):
    (info,) = flashcnn.json("info")
    assert flashcnn.run("--version").stdout == f"flashcnn {info['version']}\n"
    assert {"cpu", "reference"} <= {device["name"] for device in info["devices"]}
    assert "reference:reference" in info["variants"]["conv2d_forward"]


@pytest.mark.parametrize("command", ["train", "eval", "predict", "sweep", "data", "info"])
def test_the_manual_has_every_flag(flashcnn, command):
    manual = (Path(__file__).parents[2] / "docs/command-line.md").read_text()
    flags = re.findall(r"^  (--[a-z0-9-]+)", flashcnn.run(command, "--help").stdout, re.MULTILINE)
    assert "--json" in flags
    assert [flag for flag in flags if f"`{flag}" not in manual] == []


@pytest.mark.parametrize("command", ["train", "sweep"])
def test_pytorch_spellings_mean_the_same(flashcnn, data, command):
    def get_losses(*flags):
        lines = flashcnn.json(command, "--data", data, "--model", "mlp", "--epochs", 2, *flags)
        return [line["loss"] for line in lines if "loss" in line]

    expected = get_losses("--batch", 8, "--lr", 0.02, "--epsilon", 0.1, "--loss", "softmax")
    aliases = ("--batch-size", 8, "--learning-rate", 0.02, "--eps", 0.1, "--loss", "cross_entropy")
    assert get_losses(*aliases) == expected != get_losses()
    assert get_losses("--loss", "mse_loss") == get_losses("--loss", "mse")
    assert get_losses("--loss", "binary_cross_entropy_with_logits") == get_losses("--loss=sigmoid")


def test_the_example_in_train_help_runs(flashcnn, tmp_path, data):
    data.rename(tmp_path / "images")
    text = flashcnn.run("train", "--help").stdout
    assert "Batch size [128]" in text
    example = shlex.split(text.rpartition("  flashcnn ")[2].replace("\\\n", ""))
    assert "10 epochs, batch 64" in flashcnn.run(*example).stdout


def test_output_that_cannot_be_written_is_a_failure(flashcnn):
    with Path("/dev/full").open("w") as full:
        assert "cannot write standard output" in flashcnn.error("info", stdout=full)


def test_control_characters_in_a_name_do_not_reach_the_terminal(flashcnn):
    assert "a\\x1b[2J\\x0ab\\x9b" in flashcnn.error("data", "a\x1b[2J\nb\x9b")
