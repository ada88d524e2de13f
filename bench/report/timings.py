"""The parts that time flashcnn."""

import gzip
import json
import os
import shlex
import tempfile
from collections.abc import Sequence
from pathlib import Path

from gpu_host import Host
from results import append_record, json_lines, read_journal, read_records

# Those with targets come first, in case time runs out.
PRESETS = ["keras", "lenet5", "pytorch", "sprint", "mlp", "logistic"]
HEADLINE_PRESETS = PRESETS[:2]
# Models that the fused engine was not tuned on.
OTHER_MODELS = [
    "conv(20,5) relu maxpool(2) conv(50,5) relu maxpool(2) flatten dense(500) relu dense(10)",
    "conv(24,3,stride=2,pad=1) relu conv(40,3,stride=2,pad=1) relu flatten dense(10)",
    "conv(11,3) relu maxpool(2) conv(23,3) relu maxpool(2) flatten dense(37) relu dense(10)",
    "conv(13,3) relu conv(27,3) relu maxpool(2) flatten dense(50) relu dense(10)",
]
# Engine, precision and models.
CONFIGURATIONS = [
    ("fused", "bf16", PRESETS + OTHER_MODELS),
    ("layered", "bf16", PRESETS[:3]),
    ("layered", "fp32", PRESETS[:3]),
]
REPETITIONS = 5
SWEEP_RUNS = 132
STUDY_RUNS = 2000

UNFINISHED = 3  # kernel_bench's exit status when a new process should carry on.
FOR_TARGETS = "^(ceiling|streaming|preset/(128|1024))/"


def run_kernel_bench(host: Host, benchmark_filter: str) -> None:
    """Starts it again after each crash or hang; its journal says where to go on."""
    journal = host.results / "kernels.tsv"
    earlier = len(read_journal(journal))
    stint, grace = 90, 20  # A process is taken to hang if it outlasts the two.
    while host.seconds_left() > grace:
        before = len(read_journal(journal))
        seconds = min(stint, host.seconds_left() - grace)
        flags = [
            f"--journal={journal}",
            f"--seconds={seconds:.0f}",
            f"--benchmark_filter={benchmark_filter}",
        ]
        outcome = host.attempt([host.programs / "kernel_bench", *flags], seconds + grace)
        if "no cuDNN" in outcome.errors and before == earlier:
            host.fail("cuDNN", "it could not be loaded", outcome.errors)
        if outcome.status in (0, 1):
            break
        if outcome.status != UNFINISHED:
            host.judge("kernel_bench", outcome)
        if len(read_journal(journal)) == before and host.seconds_left() > grace:
            break
    else:
        host.fail("kernel_bench", "time ran out; --resume goes on from here")
    for row in read_journal(journal)[earlier:]:
        if row["status"] != "ok":
            host.fail(f"{row['op']} {row['name']} on {row['shape']}", row["detail"] or "it died")


def run_kernels(host: Host) -> None:
    host.file("kernels.tsv")
    run_kernel_bench(host, FOR_TARGETS)


def run_more_kernels(host: Host) -> None:
    """Adds whatever the journal lacks."""
    run_kernel_bench(host, ".")


def time_training(
    host: Host, configurations: Sequence[tuple[str, str, list[str]]] = CONFIGURATIONS
) -> None:
    file = host.file("training.jsonl")
    done = {(r["model"], r["engine"], r["precision"]) for r in read_records(file)}
    for engine, precision, models in configurations:
        for model in models:
            if (model, engine, precision) in done:
                continue
            setting = {"model": model, "engine": engine, "precision": precision}
            flags = [f"--{name}={value}" for name, value in setting.items()]
            flags += ["--device=cuda", "--benchmark_format=json", "--benchmark_min_time=0.03"]
            flags += [f"--benchmark_repetitions={REPETITIONS}"]
            outcome = host.attempt([host.programs / "training_bench", *flags], seconds=25)
            too_large = "bytes of shared memory" in outcome.errors  # A limit, and no failure.
            if too_large or not host.judge(shlex.join(["training_bench", *flags]), outcome):
                continue
            printed = json.loads(outcome.output)
            rates: dict[str, list[float]] = {}
            for run in printed["benchmarks"]:
                if run["run_type"] == "iteration":
                    task = run["run_name"].removesuffix("/real_time")
                    rates.setdefault(task, []).append(round(run["images_per_second"]))
            accuracy = float(printed["context"]["accuracy_after_warm_up"])
            append_record(file, {**setting, "accuracy": accuracy, "images_per_second": rates})


def time_headline_training(host: Host) -> None:
    time_training(host, [("fused", "bf16", HEADLINE_PRESETS)])


def time_processes(host: Host) -> None:
    """`flashcnn train` from start to exit, with the data on disk, and an empty CUDA program."""
    file = host.file("processes.jsonl")
    startup_file = host.file("startup.jsonl")
    for model in PRESETS:
        flags = ["train", f"--model={model}", "--device=cuda", "--json"]
        for _ in range(REPETITIONS if model == "sprint" else 1):
            if not (outcome := host.run("flashcnn", *flags, seconds=20)):
                break
            result = json_lines(outcome.output)[-1]
            append_record(file, {**result, "model": model, "process_seconds": outcome.seconds})
            if model == "sprint" and (outcome := host.run("cuda_startup", seconds=20)):
                append_record(startup_file, {"process_seconds": outcome.seconds})


def time_to_accuracy(host: Host) -> None:
    file = host.file("accuracy.jsonl")
    if outcome := host.run("time_to_accuracy", "--device=cuda", "--json", seconds=45):
        append_record(file, json_lines(outcome.output)[-1])


def time_fused_phases(host: Host) -> None:
    file = host.file("fused.jsonl")
    # Whatever it printed is worth keeping, even if a later model fails.
    outcome = host.attempt([host.programs / "bench_fused", "--json"], seconds=60)
    host.judge("bench_fused", outcome)
    file.write_text(outcome.output)


def run_probes(host: Host) -> None:
    """Each gets a directory of MNIST's uncompressed files as its argument."""
    with tempfile.TemporaryDirectory() as directory:
        for file in Path(os.environ.get("FLASHCNN_DATA", ""), "mnist").glob("*.gz"):
            Path(directory, file.stem).write_bytes(gzip.decompress(file.read_bytes()))
        for program in sorted(host.programs.glob("probe_*")):
            if outcome := host.run(program.name, directory, seconds=30):
                host.file(f"{program.name}.txt").write_text(outcome.output)


def time_sweep(host: Host) -> None:
    file = host.file("sweep.jsonl")
    flags = ["sweep", "--model=lenet5", "--epochs=1", "--device=cuda", "--json"]
    for run_count in [SWEEP_RUNS] * 3 + [STUDY_RUNS]:
        if not (outcome := host.run("flashcnn", *flags, f"--seeds={run_count}", seconds=30)):
            break
        lines = json_lines(outcome.output)
        if lines[-1].get("resumed_runs"):  # It only finished what an interrupted report began.
            continue
        accuracies = [line.get("test_accuracy") or 0 for line in lines if "seed" in line]
        append_record(file, {**lines[-1], "accuracy": sum(accuracies) / max(len(accuracies), 1)})
