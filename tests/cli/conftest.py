import json
import os
import resource
import subprocess

import numpy as np
import pytest
from making import blobs, write_idx, write_noise


class Command:
    """Runs flashcnn in an empty directory, away from the user's data and cache, and the network."""

    def __init__(self, directory):
        self.directory = directory
        self.environment = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
        self.environment |= {
            "FLASHCNN_DATA": "",
            "FLASHCNN_MIRROR": (directory / "no-mirror").as_uri(),
            "XDG_CACHE_HOME": str(directory / "cache"),
        }

    def start(self, *arguments, launcher=(), **options):
        words = [str(argument) for argument in arguments]
        if words[:1] in (["train"], ["eval"], ["predict"], ["report"], ["sweep"]):
            words[1:1] = ["--device", "cpu", "--threads", "1"]  # Later flags overrule these.
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        return subprocess.Popen(
            [*launcher, os.environ["FLASHCNN"], *words],
            cwd=self.directory,
            env=self.environment,
            **options,
        )

    def run(self, *arguments, status=0, **options):
        process = self.start(*arguments, **options)
        stdout, stderr = process.communicate()
        assert process.returncode == status, stderr
        return subprocess.CompletedProcess(arguments, status, stdout, stderr)

    def json(self, *arguments, **options):
        return [
            json.loads(line)
            for line in self.run(*arguments, "--json", **options).stdout.splitlines()
        ]

    def error(self, *arguments, status=1, **options):
        """The one line with which the call fails."""
        (line,) = self.run(*arguments, status=status, **options).stderr.splitlines()
        assert line.startswith("flashcnn: ")
        return line

    def assert_reads(self, data, images, labels, *flags):
        """That `data` is these N x C x H x W or N x H x W images of 0 to 255, with these labels."""
        images = images[:, None] if images.ndim == 3 else images
        (split,) = self.json("data", data, *flags)
        names, counts = np.unique(labels, return_counts=True)
        assert split["shape"] == list(images.shape[1:])
        assert (split["labels"], split["class_counts"]) == (names.tolist(), counts.tolist())
        assert split["pixel_mean"] == pytest.approx(images.mean() / 255, abs=1e-6)

        # A model of class means depends on each label, and `--show` gives back each pixel.
        np.savez(self.directory / "clean.npz", x=images.astype(np.uint8), y=labels)
        shape = "x".join(map(str, images.shape[1:]))
        model = ("--model", "logistic", "--init", "class-mean", "--epochs", 0, "--out", "means")
        self.run("train", "--data", data, *model, *flags)
        seen = self.json("predict", "means", data, "--show")
        assert np.allclose(
            [line["input"] for line in seen], images.reshape(len(images), -1) / 255, atol=1e-6
        )
        results = [
            self.json("train", "--data", source, *model, *own, "--shape", shape)[-1]["test_loss"]
            for source, own in ((data, flags), ("clean.npz", ()))
        ]
        assert results[0] == pytest.approx(results[1], rel=1e-5)


@pytest.fixture
def flashcnn(tmp_path):
    return Command(tmp_path)


@pytest.fixture
def data(tmp_path):
    """96 training and 30 test images of 8x8, in three classes."""
    return write_idx(tmp_path / "blobs", blobs(96), blobs(30, seed=1))


@pytest.fixture
def job(tmp_path):
    """The flags of a run that takes a moment."""
    model = "conv(4,3) relu flatten dropout(0.2) dense(3)"
    return ("--data", write_noise(tmp_path / "noise"), "--model", model, "--batch", 8)


@pytest.fixture
def file_size_limit():
    """Options under which a write fails part of the way through, as on a full disk."""
    return lambda size: {
        "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    }
