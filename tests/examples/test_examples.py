"""Runs each example on $DEVICE, and checks the numbers that it prints."""

import gzip
import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

DEVICE = os.environ["DEVICE"]
SIMULATED = "ptxsim" in os.environ.get("LD_PRELOAD", "")
MNIST = Path(os.environ.get("FLASHCNN_DATA") or "/nonexistent", "mnist")
FOLDER = MNIST if MNIST.is_dir() else Path("/usr/share/datasets/fashion-mnist")
PRINTED = 2e-4  # Four decimals, and sums in fp32.

whole_data_only = pytest.mark.skipif(SIMULATED, reason="the simulator gets only a few images")


def start(name, *arguments, device=DEVICE, typed=""):
    command = [Path(os.environ["EXAMPLES"], name), device, *arguments]
    return subprocess.run(command, input=typed, capture_output=True, encoding="utf-8")


def run(name, *arguments, **options):
    """The lines "name: numbers" by name, and under "name (shape)" each image's least and most."""
    result = start(name, *arguments, **options)
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith(f"on {options.get('device', DEVICE)}")
    assert "██" in result.stdout
    text = re.sub(r", from (\S+) to (\S+)\)", r"): \1 \2", result.stdout).replace("%", "")
    printed = {}
    for name, numbers in re.findall(r"^(.+): (.+)$", text, re.MULTILINE):
        printed.setdefault(name, []).extend(map(float, numbers.split()))
    return printed


def read_idx(name, header):
    file = next(FOLDER.rglob(f"{name}*ubyte*"))
    content = file.read_bytes()
    return np.frombuffer(gzip.decompress(content) if file.suffix == ".gz" else content, "u1")[
        header:
    ]


class Images:
    """MNIST if it is here, or else Fashion-MNIST; and what NumPy makes of them."""

    def __init__(self, directory, whole):
        arrays = {}
        for split, stem, few in (("train", "train", 60), ("test", "t10k", 20)):
            kept = slice(None if whole else few)
            arrays[f"x_{split}"] = read_idx(f"{stem}-images", 16).reshape(-1, 28, 28)[kept]
            arrays[f"y_{split}"] = read_idx(f"{stem}-labels", 8)[kept]
        self.file = directory / "images.npz"
        np.savez(self.file, **arrays)
        self.test, self.labels = arrays["x_test"] / 255, arrays["y_test"]
        by_class = (arrays["x_train"][arrays["y_train"] == label] for label in range(10))
        self.means = np.array([images.mean(0) / 255 for images in by_class])

    def at(self, side):
        """The class means, the same at unit length, and the test images, adaptively averaged."""
        pool = np.zeros((side, 28))
        for i in range(side):
            pool[i, i * 28 // side : -(-(i + 1) * 28 // side)] = 1
        pool /= pool.sum(1, keepdims=True)
        means, test = (pool @ images @ pool.T for images in (self.means, self.test))
        return means, means / np.linalg.norm(means, axis=(1, 2), keepdims=True), test


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    return Images(tmp_path_factory.mktemp("images"), whole=not SIMULATED)


@pytest.fixture(scope="module")
def templates(images):
    return run("templates", images.file)


def correlate(planes, filters):
    """[channels, rows, columns] with [filters, channels, rows, columns]."""
    windows = sliding_window_view(planes, filters.shape[2:], axis=(1, 2))
    return np.einsum("cyxij,fcij->fyx", windows, filters)


@pytest.mark.parametrize("side", [10, 28])
def test_templates_agree_with_numpy(images, templates, side):
    raw, unit, test = images.at(side)
    for name, filters in (("raw means", raw), ("unit-length means", unit)):
        right = np.einsum("nyx,cyx->nc", test, filters).argmax(1) == images.labels
        assert templates[f"{side}x{side}, {name}"] == [round(100 * right.mean(), 2)]


def test_templates_end_in_a_softmax(images, templates):
    _, unit, test = images.at(10)
    powers = np.exp((unit * test[0]).sum((1, 2)))
    assert templates["their softmax"] == pytest.approx(powers / powers.sum(), abs=PRINTED)


@whole_data_only
def test_templates_reach_the_known_figures(templates):
    if FOLDER == MNIST:  # PyTorch's.
        assert templates["10x10, raw means"] + templates["28x28, raw means"] == [49.05, 63.10]
        assert templates["10x10, unit-length means"] == [81.28]
        assert templates["28x28, unit-length means"] == [82.16]
    assert templates["28x28, logistic regression"][0] > (92 if FOLDER == MNIST else 84)


def test_the_command_gives_the_unit_length_templates(images, templates):
    flags = f"--model logistic --init class-mean --epochs 0 --precision fp32 --device {DEVICE}"
    command = [os.environ["FLASHCNN"], "train", "--data", images.file, "--json", *flags.split()]
    result = json.loads(subprocess.check_output(command))
    assert [round(100 * result["test_accuracy"], 2)] == templates["28x28, unit-length means"]


def test_parts_and_sliding(images):
    printed = run("parts_and_sliding", images.file)
    _, unit, (image, *_) = images.at(10)
    label = images.labels[0]
    quarters = (unit[label] * image).reshape(2, 5, 2, 5).sum((1, 3)).ravel()
    assert printed["the quarters score"] == pytest.approx(quarters, abs=PRINTED)
    totals = printed["their sum, and the whole filter's score"]
    assert totals == pytest.approx([quarters.sum()] * 2, abs=PRINTED)

    slid = correlate(np.pad(image, ((0, 0), (3, 1)))[None], unit[:, None])[:, 0]
    positions = printed["its class's filter at the five positions"]
    assert positions == pytest.approx(slid[label], abs=PRINTED)
    assert printed["every class after max pooling"] == pytest.approx(slid.max(1), abs=PRINTED)
    assert printed["the label, and the class found"] == [label, slid.max(1).argmax()]
    if FOLDER == MNIST:
        assert (np.argmax(positions), slid.max(1).argmax()) == (3, label)

    as_it_is, flipped = printed["distance from true convolution, as it is and flipped"]
    assert as_it_is > 0.01
    assert flipped < 1e-6


def test_edges(images):
    printed = run("edges", images.file)
    horizontal = np.outer([-1, 0, 1], [1, 1, 1])
    row, centre = np.outer([0, 1, 0], [1, 1, 1]), np.outer([0, 1, 0], [0, 1, 0])
    maps, ranges = images.at(10)[2][:1], []
    for filters in ([[horizontal], [horizontal.T]], [[row, -centre], [-centre, row.T]]):
        maps = correlate(np.pad(maps, ((0, 0), (1, 1), (1, 1))), np.array(filters))
        ranges += [maps.min(), maps.max()]
        maps = maps.clip(0)
    assert printed["conv(2,3,pad=1,bias=0) (2x10x10)"][:4] == pytest.approx(ranges, abs=0.006)
    assert printed["maxpool(2) (2x5x5)"][1] == pytest.approx(maps.max(), abs=0.006)

    first, second, third = printed["loss per epoch"]
    assert first > second > third
    if not SIMULATED:
        assert printed["accuracy after training"][0] > (94 if FOLDER == MNIST else 80)


@pytest.mark.parametrize("name", ["templates", "edges"])
def test_training_on_a_few_images_agrees_with_the_reference(name, tmp_path):
    few = Images(tmp_path, whole=False).file
    printed, expected = run(name, few), run(name, few, device="reference")
    for line, numbers in expected.items():
        is_picture = line.endswith(")")  # Its range has two decimals.
        assert printed[line] == pytest.approx(numbers, abs=0.011 if is_picture else PRINTED), line


def test_x_or_o():
    printed = run("x_or_o")
    assert printed["a match, and its opposite"] == [1, -1]
    assert printed["conv(3,3,stride=2,bias=0) (3x4x4)"] == [0.11, 1]
    assert printed["conv(3,3,bias=0) relu (3x7x7)"] == [0, 1]
    x = np.pad(np.maximum(np.eye(7), np.eye(7)[::-1]), 1) * 2 - 1
    responses = correlate(x[None], x[None, None, 1:4, 1:4] / 9)[0].clip(0)
    windows = np.pad(responses, (0, 1), constant_values=np.nan).reshape(4, 2, 4, 2)
    for name, pool in (("max", np.nanmax), ("average", np.nanmean)):
        expected = pool(windows, (1, 3)).ravel()
        assert printed[f"{name} pooled, first feature"] == pytest.approx(expected, abs=PRINTED)
    for change in ("", "shifted ", "small ", "bent "):
        for letter in "XO":
            assert printed[f"{change}{letter} is {letter} by"][0] > 0.01


def test_xor_and_regression():
    printed = run("xor")
    assert printed["00, 01, 10 and 11 give"] == pytest.approx([0, 1, 1, 0], abs=0.1)
    fitted = printed["weights and bias, fitted to 2a - 3b + 0.5"]
    assert fitted == pytest.approx([2, -3, 0.5], abs=0.001)


def test_apple_or_banana():
    apple, banana = "..#..\n.###.\n#####\n#####\n.###.\n", "#....\n#....\n##...\n.##..\n..###\n"
    printed = run("apple_or_banana", typed=apple + banana)
    for rate, first_round in ((0.05, 5), (0.5, 2), (5, 2)):
        assert printed[f"rate {rate}, mistakes per round"] == [first_round] + [0] * 9
        losses = printed[f"rate {rate}, loss per round"]
        assert losses == sorted(losses, reverse=True)
        # A weight of about `rate` takes 120 roundings of 6e-8 each.
        assert printed[f"rate {rate}, distance from the formula"][0] < 1e-5 * max(rate, 1)
    assert printed["unseen, after 12 images"] == [60]
    assert printed["unseen, after 16 images"] == [90]
    assert min(printed["apple"] + printed["banana"]) > 90


@pytest.mark.parametrize(
    ("typed", "complaint"),
    [("..#..\n.#x#.\n" * 3, "'.#x#.' is not a row"), ("..#..", "fewer than")],
)
def test_a_mistyped_grid_is_an_error(typed, complaint):
    result = start("apple_or_banana", device="reference", typed=typed)
    assert result.returncode == 1
    assert complaint in result.stderr


@pytest.mark.skipif(DEVICE != "cuda", reason="it is a CUDA program")
def test_own_kernel():
    printed = run("own_kernel")
    for name in ("flashcnn's convolution", "own kernel", "own kernel, then flashcnn's pooling"):
        assert printed[f"{name}, distance from the reference"] == [0]
