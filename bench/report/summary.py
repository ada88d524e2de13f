"""summary.json: the figures that the targets are about, each with both sides' raw times.

What has not been measured is null or absent.
"""

import statistics
from pathlib import Path

from results import AS_EXACT_AS, Case, Record, read_cases, read_records
from timings import STUDY_RUNS, SWEEP_RUNS

SEEDS_FOR_99 = 100
# A run that ends below this has diverged or is wrong, and its speed means nothing.
LEAST_ACCURACY = 0.8


def median_and_spread(values: list[float]) -> tuple[float, float]:
    median = statistics.median(values)
    return median, (max(values) - min(values)) / 2 / median


def ceilings(cases: list[Case]) -> Record:
    found: Record = {}
    for case in (case for case in cases if case.group == "ceiling"):
        for way in case.timed:
            if case.op == "copy":
                best = found.get("copy_bytes_per_second", 0)
                found["copy_bytes_per_second"] = max(best, way.bytes / way.warm)
            elif case.op == "matrix":
                found[f"{way.name}_flop_per_second"] = case.flop / way.warm
            else:
                found[f"{way.name}_seconds"] = way.warm
    return found


def against_cudnn(cases: list[Case]) -> Record:
    """The chosen variants on the presets' convolutions, at both precisions."""
    pairs: list[Record] = []
    missing = 0
    for case in (case for case in cases if case.counts_for_cudnn_target):
        for precision in AS_EXACT_AS:
            ours, theirs = case.chosen(precision), case.rival(precision)
            if ours is None or theirs is None:
                missing += 1
                continue
            pairs.append(
                {
                    "op": case.op,
                    "shape": case.shape,
                    "precision": precision,
                    "seconds": ours.warm,
                    "cudnn_seconds": theirs.warm,
                    "speedup": theirs.warm / ours.warm,
                }
            )
    ratios = [pair["speedup"] for pair in pairs]
    return {
        "speedup": statistics.geometric_mean(ratios) if ratios else None,
        "worst": min(ratios, default=None),
        "missing": missing,
        "pairs": pairs,
    }


def streaming(cases: list[Case]) -> list[Record]:
    bandwidth = ceilings(cases).get("copy_bytes_per_second")
    return [
        {"op": case.op, "shape": case.shape, "share_of_copy": ours.bytes / ours.warm / bandwidth}
        for case in cases
        if bandwidth and case.group == "streaming" and (ours := case.chosen("fp32"))
    ]


def best_peer(peers: list[Record], task: str, model: str, precision: str) -> Record | None:
    rivals = [
        peer
        for peer in peers
        if (peer["task"], peer["model"]) == (task, model)
        and peer["precision"] in AS_EXACT_AS[precision]
        and "error" not in peer
        and (task == "infer" or peer["test_accuracy"] >= LEAST_ACCURACY)
    ]
    return max(rivals, key=lambda peer: peer["images_per_second"], default=None)


def against_peers(directory: Path, our_task: str, their_task: str) -> list[Record]:
    peers = read_records(directory / "peers.jsonl")
    rows = []
    for run in read_records(directory / "training.jsonl"):
        if run["accuracy"] < LEAST_ACCURACY:
            continue
        rate, spread = median_and_spread(run["images_per_second"][our_task])
        row = {key: run[key] for key in ("model", "engine", "precision")}
        row |= {"images_per_second": rate, "spread": spread}
        if peer := best_peer(peers, their_task, run["model"], run["precision"]):
            row |= {
                "peer": peer["peer"],
                "peer_images_per_second": peer["images_per_second"],
                "peer_spread": median_and_spread(peer["all_epoch_seconds"])[1],
                "speedup": rate / peer["images_per_second"],
            }
        rows.append(row)
    return rows


def best_speedups(rows: list[Record], engines: tuple[str, ...]) -> dict[str, float]:
    """By preset, at bf16."""
    best: dict[str, float] = {}
    for row in rows:
        if "speedup" in row and row["precision"] == "bf16" and row["engine"] in engines:
            best[row["model"]] = max(row["speedup"], best.get(row["model"], 0))
    return best


def sweep(directory: Path) -> Record:
    found: Record = {}
    sweeps = [r for r in read_records(directory / "sweep.jsonl") if r["accuracy"] >= LEAST_ACCURACY]
    ours = [run for run in sweeps if run["runs"] == SWEEP_RUNS]
    if studies := [run["sweep_seconds"] for run in sweeps if run["runs"] == STUDY_RUNS]:
        found["study_seconds"] = statistics.median(studies)
    if ours:
        found["runs"] = ours[0]["runs"]
        found["seconds"] = statistics.median(run["sweep_seconds"] for run in ours)
    if peer := best_peer(read_records(directory / "sweep_peers.jsonl"), "sweep", "lenet5", "bf16"):
        found |= {"peer": peer["peer"], "peer_seconds": peer["epoch_seconds"]}
        if ours:
            found["speedup"] = peer["epoch_seconds"] / found["seconds"]
    return found


def process_seconds(directory: Path) -> dict[str, float]:
    by_model: dict[str, list[float]] = {}
    for run in read_records(directory / "processes.jsonl"):
        by_model.setdefault(run["model"], []).append(run["process_seconds"])
    return {model: statistics.median(seconds) for model, seconds in by_model.items()}


def summarise(directory: Path) -> Record:
    parts = {
        file.stem: record
        for file in sorted(directory.glob("parts/*"))
        for record in read_records(file)
    }
    latest = max(parts.values(), key=lambda part: part["date"], default={})
    cases = read_cases(directory / "kernels.tsv")
    cudnn = against_cudnn(cases)
    training = against_peers(directory, "train", "train")
    to_99 = (read_records(directory / "accuracy.jsonl") or [{}])[-1]
    holds = to_99.get("reached") and to_99["seeds"] >= SEEDS_FOR_99
    swept = sweep(directory)
    processes = process_seconds(directory)
    startups = [run["process_seconds"] for run in read_records(directory / "startup.jsonl")]
    return {
        "device": latest.get("device"),
        "commit": latest.get("commit"),
        "training_speedup": best_speedups(training, ("layered", "fused")),
        "layered_speedup": best_speedups(training, ("layered",)),
        "ms_to_99": to_99["median_ms"] if holds else None,
        "mean_accuracy": to_99.get("mean_accuracy"),
        "seeds": to_99.get("seeds"),
        "cudnn_speedup": cudnn["speedup"],
        "sweep_speedup": swept.get("speedup"),
        "process_seconds": processes.get("sprint"),
        "startup_seconds": statistics.median(startups) if startups else None,
        "parts": {name: part | {"failures": len(part["failures"])} for name, part in parts.items()},
        "ceilings": ceilings(cases),
        "training": training,
        "inference": against_peers(directory, "test_pass", "infer"),
        "sweep": swept,
        "process_seconds_by_model": processes,
        "streaming": streaming(cases),
        "cudnn": cudnn,
    }
