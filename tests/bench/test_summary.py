"""From raw results to summary.json and the manual's tables."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
import tables
from gpu_tables import BEGIN, END, update_page
from results import Record, append_record, read_cases
from summary import summarise

COLUMNS = [
    "group",
    "batch",
    "op",
    "shape",
    "name",
    "layers",
    "math",
    "peer",
    "chosen_for",
    "flop",
    "status",
    "detail",
    "bytes",
    "warm_seconds",
    "warm_spread",
    "cold_seconds",
    "cold_spread",
    "roofline",
    "speedup",
]


def add_kernel(directory: Path, name: str, seconds: float, **fields: object) -> None:
    row = {"group": "preset", "batch": 128, "op": "conv2d_forward", "shape": "a", "name": name}
    row |= {"layers": "keras.0", "math": "bf16" if name in ("mma", "cudnn_bf16") else "fp32"}
    row |= {"peer": int(name.startswith("cudnn")), "chosen_for": "", "status": "ok", "detail": ""}
    row |= {"flop": 1e9, "bytes": 1e6, "warm_seconds": seconds, "cold_seconds": seconds, **fields}
    file = directory / "kernels.tsv"
    text = file.read_text() if file.exists() else "\t".join(COLUMNS) + "\n"
    file.write_text(text + "\t".join(str(row.get(column, 0)) for column in COLUMNS) + "\n")


def add_training(
    directory: Path, engine: str, precision: str, rate: int, accuracy: float = 0.9
) -> None:
    rates = {"train": [rate - 1, rate, rate + 5], "test_pass": [10 * rate]}
    run = {"model": "keras", "engine": engine, "precision": precision, "accuracy": accuracy}
    append_record(directory / "training.jsonl", run | {"images_per_second": rates})


def peer(precision: str, rate: int, **fields: object) -> Record:
    about = {"peer": f"peer at {rate}", "task": "train", "model": "keras", "precision": precision}
    times = {"images_per_second": rate, "epoch_seconds": 1 / rate, "all_epoch_seconds": [1 / rate]}
    return {**about, **times, "test_accuracy": 0.97, **fields}


@pytest.fixture
def directory(tmp_path: Path) -> Path:
    results = tmp_path / "card"
    (results / "parts").mkdir(parents=True)
    part = {"device": "Card", "commit": "abc", "date": "2000", "failures": []}
    append_record(results / "parts/kernels.json", part)
    return results


def test_what_was_not_measured_has_no_figure(directory: Path) -> None:
    summary = summarise(directory)
    assert (summary["device"], summary["commit"], summary["training_speedup"]) == (
        "Card",
        "abc",
        {},
    )
    for key in ["ms_to_99", "mean_accuracy", "seeds", "cudnn_speedup", "sweep_speedup"]:
        assert summary[key] is None
    assert summary["process_seconds"] is None
    assert "| met" not in tables.targets(summary)


def test_training_meets_the_fastest_valid_peer_that_is_no_less_exact(directory: Path) -> None:
    add_training(directory, "fused", "bf16", 1000)
    add_training(directory, "layered", "bf16", 300)
    add_training(directory, "layered", "fp32", 200)
    for rival in [
        peer("bf16", 80),
        peer("tf32", 100),
        peer("fp32", 50),
        peer("bf16", 900, test_accuracy=0.1),
        peer("bf16", 900, model="mlp"),
        peer("bf16", 2000, task="infer", test_accuracy=0.1),
        {"task": "train", "model": "keras", "precision": "bf16", "error": "status 1"},
    ]:
        append_record(directory / "peers.jsonl", rival)
    summary = summarise(directory)
    assert summary["training_speedup"] == {"keras": 10}
    assert summary["layered_speedup"] == {"keras": 3}
    assert [row["speedup"] for row in summary["training"]] == [10, 3, 4]
    assert [row.get("speedup") for row in summary["inference"]] == [5, 1.5, None]


def test_an_engine_that_does_not_learn_has_no_speed(directory: Path) -> None:
    add_training(directory, "fused", "bf16", 1000, accuracy=0.1)
    append_record(directory / "peers.jsonl", peer("bf16", 100))
    assert summarise(directory)["training_speedup"] == {}


@pytest.mark.parametrize(
    ("reached", "seeds", "expected"), [(True, 100, 7), (False, 100, None), (True, 20, None)]
)
def test_time_to_99_needs_the_accuracy_and_the_seeds(
    directory: Path, reached: bool, seeds: int, expected: int | None
) -> None:
    run = {"reached": reached, "seeds": seeds, "median_ms": 7, "mean_accuracy": 0.5}
    append_record(directory / "accuracy.jsonl", run)
    assert summarise(directory)["ms_to_99"] == expected


def test_cudnn_meets_the_chosen_variant_and_gaps_are_counted(directory: Path) -> None:
    add_kernel(directory, "cudnn_fp32", 8)
    add_kernel(directory, "cudnn_bf16", 9)  # Slower, so fp32 is the rival at bf16 too.
    add_kernel(directory, "direct", 1)
    add_kernel(directory, "tiled", 16, chosen_for="fp32")
    add_kernel(directory, "mma", 1, chosen_for="bf16")
    add_kernel(directory, "cudnn_fp32", 2, shape="b")
    add_kernel(directory, "cudnn_bf16", 0, shape="b", status="died")
    add_kernel(directory, "tiled", 1, shape="b", chosen_for="fp32 bf16")
    add_kernel(directory, "cudnn_fp32", 100, batch=8192)
    add_kernel(directory, "tiled", 1, batch=8192, chosen_for="fp32")
    summary = summarise(directory)
    assert [pair["speedup"] for pair in summary["cudnn"]["pairs"]] == [0.5, 8, 2]
    assert summary["cudnn_speedup"] == pytest.approx(2)
    assert (summary["cudnn"]["worst"], summary["cudnn"]["missing"]) == (0.5, 1)


def test_the_rule_is_blamed_only_beyond_the_noise(directory: Path) -> None:
    add_kernel(directory, "tiled", 2e-6, shape="lost", chosen_for="fp32 bf16")
    add_kernel(directory, "direct", 1e-6, shape="lost")
    add_kernel(directory, "tiled", 1.1, shape="noisy", chosen_for="fp32", warm_spread=0.1)
    add_kernel(directory, "direct", 1, shape="noisy")
    add_kernel(directory, "tiled", 2, shape="exact", chosen_for="fp32")
    add_kernel(directory, "mma", 1, shape="exact", chosen_for="bf16")
    assert tables.rule_losses(read_cases(directory / "kernels.tsv")).splitlines()[2:] == [
        "| `conv2d_forward` | lost | fp32 | `tiled`, 2 µs | `direct`, 1 µs | 2x |"
    ]


def test_the_page_gets_wins_and_losses_between_its_marks(directory: Path, tmp_path: Path) -> None:
    add_training(directory, "fused", "bf16", 1200)
    add_training(directory, "layered", "bf16", 50)
    append_record(directory / "peers.jsonl", peer("bf16", 100))
    append_record(directory / "sweep.jsonl", {"runs": 132, "sweep_seconds": 0.125, "accuracy": 0.9})
    append_record(directory / "sweep.jsonl", {"runs": 2000, "sweep_seconds": 3, "accuracy": 0.9})
    append_record(directory / "processes.jsonl", {"model": "sprint", "process_seconds": 0.75})
    append_record(directory / "startup.jsonl", {"process_seconds": 0.5})
    append_record(directory / "sweep_peers.jsonl", peer("bf16", 2, task="sweep", model="lenet5"))
    add_kernel(directory, "memcpy", 1e-6, group="ceiling", op="copy")
    add_kernel(directory, "vector", 2e-6, group="streaming", op="relu_forward", chosen_for="fp32")
    add_kernel(directory, "cudnn_fp32", 3e-6)
    add_kernel(directory, "tiled", 1e-6, chosen_for="fp32")
    page = tmp_path / "performance.md"
    page.write_text(f"before\n{BEGIN}\nstale\n{END}\nafter\n")

    update_page(directory, page)
    text = page.read_text()
    assert text.startswith("before\n") and text.endswith(f"{END}\nafter\n") and "stale" not in text
    assert "| Training `keras` | 15x | 12x | **missed** |" in text
    assert "| 2,000 one-epoch runs of `lenet5` | 5 s | 3 s | met |" in text
    assert "beyond an empty CUDA program | 0.15 s | 0.25 s | **missed** |" in text
    assert "| A sweep against JAX | 10x | 4x | **missed** |" in text
    assert "| Copy, read and written | 1,000 GB/s |" in text
    assert "| `relu_forward` | a | 50% |" in text
    assert json.loads((directory / "summary.json").read_text())["sweep_speedup"] == 4
    chart = ElementTree.parse(tmp_path / "charts/gpu-training.svg")
    assert {"12x", "0.5x"} <= {element.text for element in chart.iter()}

    update_page(directory, page)
    assert page.read_text() == text
