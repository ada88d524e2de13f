"""Usage: python pytorch_round_trip.py FLASHCNN

Takes weights from real PyTorch to flashcnn and back. CI runs it; scripts/test needs no PyTorch.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import nn

LAYERS = (
    "conv(4,3x5,pad=1) relu maxpool(2,ceil=1) conv(5,2,bias=0) tanh flatten dropout(0.5) dense(3)"
)


def make_module():
    return nn.Sequential(
        *(nn.Conv2d(3, 4, (3, 5), padding=1), nn.ReLU(), nn.MaxPool2d(2, ceil_mode=True)),
        *(
            nn.Conv2d(4, 5, 2, bias=False),
            nn.Tanh(),
            nn.Flatten(),
            nn.Dropout(0.5),
            nn.Linear(80, 3),
        ),
    ).eval()


def flashcnn(*arguments):
    command = [sys.argv[1], *map(str, arguments), "--device", "cpu", "--json"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return [json.loads(line) for line in run.stdout.splitlines()]


def assert_same_predictions(module, checkpoint, data):
    images = torch.from_numpy(np.load(data)["x"]).permute(0, 3, 1, 2) / 255
    predicted = torch.tensor(
        [line["probabilities"] for line in flashcnn("predict", checkpoint, data)]
    )
    torch.testing.assert_close(predicted, module(images).softmax(1))


def main(directory):
    data, weights, checkpoint = (
        directory / "data.npz",
        directory / "weights",
        directory / "checkpoint",
    )
    images = np.random.default_rng(0).integers(0, 256, (30, 9, 12, 3), np.uint8)
    np.savez(data, x=images, y=np.array(["ant", "bee", "cow"] * 10))
    train = ("train", "--data", data, "--model", LAYERS, "--out", checkpoint)
    torch.manual_seed(0)

    types = (torch.float32, torch.float64, torch.float16, torch.bfloat16)
    for dtype in types:
        module = make_module().to(dtype)
        save_file(module.state_dict(), weights)
        flashcnn(*train, "--init", weights, "--epochs", 0)
        assert_same_predictions(module.float(), checkpoint, data)

    flashcnn(*train, "--epochs", 3, "--batch", 4, "--lr", 0.01)
    module = make_module()
    tensors = {k: v for k, v in load_file(checkpoint).items() if not k.startswith("optimizer.")}
    module.load_state_dict(tensors)
    assert_same_predictions(module, checkpoint, data)

    with safe_open(checkpoint, "pt") as file:
        metadata = file.metadata()
    assert (metadata["layers"], json.loads(metadata["labels"])) == (LAYERS, ["ant", "bee", "cow"])
    save_file(tensors, weights, metadata)
    assert_same_predictions(module, weights, data)
    print(f"PyTorch {torch.__version__} and flashcnn agree in both directions")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
