"""The results as Markdown."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from results import AS_EXACT_AS, Case, Record
from timings import OTHER_MODELS, STUDY_RUNS

# A variant that wins by less than this and the two spreads has not shown that it is faster.
RULE_MARGIN = 0.03


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Empty if there are no rows."""
    body = ["| " + " | ".join(map(str, row)) + " |\n" for row in rows]
    return f"| {' | '.join(header)} |\n{'|---' * len(header)}|\n{''.join(body)}" if body else ""


def figure(value: float | None, unit: str = "", scale: float = 1) -> str:
    """To three significant digits."""
    if value is None:
        return "not measured"
    return f"{float(f'{value * scale:.3g}'):,.10g}{unit}"


@dataclass(frozen=True)
class Target:
    title: str
    measured: float | None
    goal: float
    unit: str = "x"
    ceiling: bool = False  # Whether less is better.

    def row(self) -> list[str]:
        verdict = ""
        if self.measured is not None:
            met = self.measured <= self.goal if self.ceiling else self.measured >= self.goal
            verdict = "met" if met else "**missed**"
        return [self.title, figure(self.goal, self.unit), figure(self.measured, self.unit), verdict]


def targets(summary: Record) -> str:
    speedups, sweep = summary["training_speedup"], summary["sweep"]
    cudnn, accuracy = summary["cudnn"], summary["mean_accuracy"]
    gaps = f" ({cudnn['missing']} comparisons are missing)" if cudnn["missing"] else ""
    mean = f" (the mean is {accuracy:.3%} over {summary['seeds']} seeds)" if accuracy else ""
    others = [speedups[model] for model in OTHER_MODELS if model in speedups]
    process, startup = summary["process_seconds"], summary["startup_seconds"]
    rows = [
        *(
            Target(f"Training `{model}`", speedups.get(model), goal)
            for model, goal in {"keras": 15, "lenet5": 15, "pytorch": 4}.items()
        ),
        Target(
            "Training other models, geometric mean",
            statistics.geometric_mean(others) if others else None,
            10,
        ),
        Target(f"99% on MNIST{mean}", summary["ms_to_99"], 2, " ms", ceiling=True),
        Target(f"Against cuDNN, geometric mean{gaps}", summary["cudnn_speedup"], 2),
        Target("Against cuDNN, worst layer", cudnn["worst"], 0.9),
        Target("A sweep against JAX", summary["sweep_speedup"], 10),
        Target(
            f"{STUDY_RUNS:,} one-epoch runs of `lenet5`",
            sweep.get("study_seconds"),
            5,
            " s",
            ceiling=True,
        ),
        Target(
            "`flashcnn train` as a process, beyond an empty CUDA program",
            process - startup if process and startup else None,
            0.15,
            " s",
            ceiling=True,
        ),
    ]
    return table(["What", "Target", "Measured", ""], (target.row() for target in rows))


def ceilings(found: Record) -> str:
    units = [
        ("Copy, read and written", "copy_bytes_per_second", " GB/s", 1e-9),
        ("fp32 matrix product", "fp32_flop_per_second", " TFLOP/s", 1e-12),
        ("bf16 matrix product", "bf16_flop_per_second", " TFLOP/s", 1e-12),
        ("Grid barrier", "grid_barrier_seconds", " µs", 1e6),
        ("Kernel boundary in a graph", "kernel_boundary_seconds", " µs", 1e6),
    ]
    rows = [[what, figure(found[key], unit, by)] for what, key, unit, by in units if key in found]
    return table(["Ceiling", "Measured"], rows)


def throughput(rows: list[Record]) -> str:
    def rate(row: Record, side: str) -> str:
        speed = row.get(f"{side}images_per_second")
        return figure(speed) + (f" ± {row[f'{side}spread']:.0%}" if speed else "")

    return table(
        ["Model", "Engine", "Precision", "Images/s", "Peer's images/s", "Ratio", "Best peer"],
        (
            [
                *(f"`{row['model']}`", row["engine"], row["precision"]),
                *(rate(row, ""), rate(row, "peer_")),
                *([figure(row["speedup"], "x"), row["peer"]] if "speedup" in row else ["", ""]),
            ]
            for row in sorted(rows, key=lambda row: row["model"])
        ),
    )


def processes(seconds: dict[str, float]) -> str:
    rows = ([f"`{model}`", figure(value, " s")] for model, value in seconds.items())
    return table(["Model, with its own recipe", "From start to exit"], rows)


def speedups(cases: Iterable[Case], precision: str) -> list[float]:
    pairs = ((case.chosen(precision), case.rival(precision)) for case in cases)
    return [theirs.warm / ours.warm for ours, theirs in pairs if ours and theirs]


def kernel_overview(cases: list[Case]) -> str:
    """A row per group, batch and library: the chosen variants against it."""

    def library(case: Case) -> str:
        return "cuBLAS" if case.op.startswith("dense") else "cuDNN"

    def describe(ratios: list[float]) -> str:
        if not ratios:
            return ""
        mean = statistics.geometric_mean(ratios)
        return f"{figure(mean, 'x')} ({figure(min(ratios))} to {figure(max(ratios))})"

    groups: dict[tuple[str, str, str], list[Case]] = {}
    for case in cases:
        batch = "" if case.group == "streaming" else f"{case.batch:,}"
        if any(speedups([case], precision) for precision in AS_EXACT_AS):
            groups.setdefault((case.group, batch, library(case)), []).append(case)
    return table(
        ["Layers", "Batch", "Against", "Ops", *AS_EXACT_AS],
        (
            [*key, len(members), *(describe(speedups(members, p)) for p in AS_EXACT_AS)]
            for key, members in groups.items()
        ),
    )


def convolutions(cases: list[Case], precision: str) -> str:
    """The chosen variant on each convolution of the presets, at the presets' own batch size."""
    rows = []
    for case in cases:
        ours, theirs = case.chosen(precision), case.rival(precision)
        if ours and case.counts_for_cudnn_target and case.batch == 128:
            rows.append(
                [
                    *(case.layers, f"`{case.op}`", f"`{ours.name}`"),
                    *(figure(ours.warm, scale=1e6), figure(ours.cold, scale=1e6)),
                    figure(case.flop / ours.warm, scale=1e-12),
                    figure(ours.bytes / ours.warm, scale=1e-9),
                    f"{ours.roofline:.0%}",
                    figure(theirs.warm / ours.warm if theirs else None, "x"),
                ]
            )
    header = ["Layer", "Op", "Variant", "Warm µs", "Cold µs", "TFLOP/s", "GB/s", "Roofline"]
    return table([*header, "Against cuDNN"], rows)


def streaming(rows: list[Record]) -> str:
    return table(
        ["Op", "Shape", "Share of copy bandwidth"],
        ([f"`{row['op']}`", row["shape"], f"{row['share_of_copy']:.0%}"] for row in rows),
    )


def rule_losses(cases: list[Case]) -> str:
    """Where the rule's choice is not the fastest variant, the worst first."""
    losses = []
    for case in cases:
        seen = set()
        for precision in AS_EXACT_AS:
            chosen, best = case.chosen(precision), case.fastest(precision, peer=False)
            if chosen is None or best is None or (chosen.name, best.name) in seen:
                continue
            seen.add((chosen.name, best.name))
            ratio = chosen.warm / best.warm
            if ratio > 1 + RULE_MARGIN + chosen.spread + best.spread:
                both = [f"`{one.name}`, {figure(one.warm, ' µs', 1e6)}" for one in (chosen, best)]
                losses.append((ratio, [f"`{case.op}`", case.shape, precision, *both]))
    return table(
        ["Op", "Shape", "Precision", "Chosen", "Fastest", "Loss"],
        ([*row, figure(ratio, "x")] for ratio, row in sorted(losses, reverse=True)),
    )
