"""Writes pytorch_runs.txt: short training runs by PyTorch in float64, for the reference to match.

Usage: python make_fixtures.py > pytorch_runs.txt
"""

from dataclasses import dataclass, field

import torch
from torch import nn

SAMPLES, BATCH, EPOCHS = 5, 3, 2
STEPS = 2 * EPOCHS
WARMUP = 0.3


@dataclass
class Run:
    layers: str
    modules: list
    shape: tuple
    loss: str = "softmax"
    smoothing: float = 0
    optimizer: str = "sgd"
    schedule: str = "constant"
    options: dict = field(default_factory=dict)
    real_targets: bool = False


def runs():
    yield Run(
        "conv(3,3,pad=1) relu maxpool(2) conv(2,2) maxpool(2) relu flatten dense(4)",
        [
            *(nn.Conv2d(1, 3, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
            *(nn.Conv2d(3, 2, 2), nn.MaxPool2d(2), nn.ReLU(), nn.Flatten(), nn.Linear(2, 4)),
        ],
        (1, 7, 6),
        options={"momentum": 0.9, "weight_decay": 0.01},
    )
    yield Run(
        "conv(2,2x3,stride=2,pad=1,bias=0) tanh avgpool(3,stride=2,pad=1,ceil=1) flatten dense(3)",
        [
            *(nn.Conv2d(2, 2, (2, 3), 2, 1, bias=False), nn.Tanh()),
            *(nn.AvgPool2d(3, 2, 1, ceil_mode=True), nn.Flatten(), nn.Linear(18, 3)),
        ],
        (2, 6, 7),
        smoothing=0.1,
        optimizer="adam",
        schedule="cosine",
        options={"weight_decay": 0.01},
    )
    # A 1x1 window on quarters makes many equal maxima, from different inputs.
    yield Run(
        "conv(1,1) maxpool(3,stride=2,pad=1,ceil=1) maxpool(2,pad=1,ceil=1) flatten dense(2)",
        [
            *(nn.Conv2d(2, 1, 1), nn.MaxPool2d(3, 2, 1, ceil_mode=True)),
            *(nn.MaxPool2d(2, padding=1, ceil_mode=True), nn.Flatten(), nn.Linear(6, 2)),
        ],
        (2, 6, 5),
        loss="sigmoid",
        optimizer="adamw",
        schedule="triangle",
        options={"weight_decay": 0.1},
    )
    for loss in ("softmax", "sigmoid", "mse"):
        yield Run(
            "dense(4) sigmoid dense(4,bias=0) relu dense(3)",
            [nn.Linear(3, 4), nn.Sigmoid(), nn.Linear(4, 4, False), nn.ReLU(), nn.Linear(4, 3)],
            (3, 1, 1),
            loss=loss,
            real_targets=True,
        )
    yield Run("dense(1)", [nn.Linear(3, 1)], (3, 1, 1), loss="sigmoid")
    yield Run("dense(3)", [nn.Linear(3, 3)], (3, 1, 1), loss="mse")


def rate_schedule(name, optimizer):
    if name == "cosine":
        return torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, STEPS)

    def triangle(step):
        at = (step + 0.5) / STEPS
        return min(at / WARMUP, (1 - at) / (1 - WARMUP))

    return torch.optim.lr_scheduler.LambdaLR(
        optimizer, triangle if name == "triangle" else lambda _: 1
    )


def loss_of(run, scores, truth):
    if run.loss == "softmax":
        return nn.functional.cross_entropy(scores, truth, label_smoothing=run.smoothing)
    if not run.real_targets:
        one = scores.shape[1] == 1
        truth = (truth[:, None] if one else nn.functional.one_hot(truth, scores.shape[1])).double()
    if run.loss == "sigmoid":
        return nn.functional.binary_cross_entropy_with_logits(scores, truth)
    return nn.functional.mse_loss(scores, truth)


def show(values):
    flat = torch.cat([torch.as_tensor(value).detach().flatten() for value in values])
    print(len(flat), *(f"{x:.9g}" for x in flat.tolist()))


def train(run):
    model = nn.Sequential(*run.modules).double()
    for parameter in model.parameters():  # Sixteenths, which fp32 adds and multiplies exactly.
        parameter.data = torch.randint(-6, 9, parameter.shape).double() / 16
    shape = run.shape[:1] if run.shape[1:] == (1, 1) else run.shape
    inputs = torch.randint(-2, 5, (SAMPLES, *shape)).double() / 4
    outputs = model(inputs).shape[1]
    if run.real_targets:
        truth = torch.randint(0, 9, (SAMPLES, outputs)).double() / 8
    else:
        truth = torch.randint(0, max(outputs, 2), (SAMPLES,))

    print(run.layers)
    print(*run.shape, run.loss, run.smoothing, run.optimizer, run.schedule, end=" ")
    print(run.options.get("momentum", 0), run.options.get("weight_decay", 0), int(run.real_targets))
    show([inputs])
    show([truth])
    show(model.parameters())

    kind = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam, "adamw": torch.optim.AdamW}
    optimizer = kind[run.optimizer](model.parameters(), lr=0.05, **run.options)
    schedule = rate_schedule(run.schedule, optimizer)
    losses = [0.0] * EPOCHS
    for epoch in range(EPOCHS):
        for x, y in zip(inputs.split(BATCH), truth.split(BATCH), strict=True):
            optimizer.zero_grad()
            loss = loss_of(run, model(x), y)
            loss.backward()
            optimizer.step()
            schedule.step()
            losses[epoch] += loss.item() * len(x) / SAMPLES
    show(losses)
    show(model.parameters())
    show([model(inputs)])


if __name__ == "__main__":
    torch.manual_seed(3)
    torch.set_default_dtype(torch.float64)
    for each in runs():
        train(each)
