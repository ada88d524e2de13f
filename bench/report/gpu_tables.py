"""Rewrites the GPU tables and charts of docs/performance.md from a directory of results.

It then prints where the variant rule's choice was not the fastest.
"""

import argparse
import json
import statistics
from pathlib import Path

import tables
from charts import ratio_chart
from results import AS_EXACT_AS, Case, Record, read_cases
from summary import summarise

ROOT = Path(__file__).parents[2]
BEGIN, END = "<!-- GPU results: scripts/gpu-tables writes from here -->", "<!-- to here -->"


def write_summary(directory: Path) -> Record:
    summary = summarise(directory)
    (directory / "summary.json").write_text(json.dumps(summary, indent=1) + "\n")
    return summary


def make_charts(summary: Record, cases: list[Case]) -> dict[str, str]:
    training = {
        f"{row['model']}, {row['engine']}, {row['precision']}": row["speedup"]
        for row in summary["training"]
        if "speedup" in row
    }
    by_layer: dict[str, list[Case]] = {}
    for case in cases:
        if case.counts_for_cudnn_target:
            by_layer.setdefault(f"{case.layers}, batch {case.batch:,}", []).append(case)
    kernels = {
        f"{layer}, {precision}": statistics.geometric_mean(ratios)
        for layer, members in by_layer.items()
        for precision in AS_EXACT_AS
        if (ratios := tables.speedups(members, precision))
    }
    charts = [
        ("training", "Training against the best of PyTorch and JAX", training),
        ("convolutions", "Convolutions against cuDNN, forward and backward", kernels),
    ]
    return {
        name: ratio_chart(f"{title}, on {summary['device']}", dict(sorted(ratios.items())))
        for name, title, ratios in charts
        if ratios
    }


def make_section(summary: Record, cases: list[Case], pictures: dict[str, str]) -> str:
    commits = ", ".join(sorted({part["commit"] for part in summary["parts"].values()}))
    failed = [f"`{name}` {p['failures']}" for name, p in summary["parts"].items() if p["failures"]]
    opening = f"Measured on {summary['device']} by `scripts/gpu-report`, at commit {commits}."
    if failed:
        opening += f" Steps that failed or did not finish, by part: {', '.join(failed)}."
    sections = {
        "Targets": tables.targets(summary),
        "Ceilings": tables.ceilings(summary["ceilings"]),
        "Training, batch 128": pictures.get("training", "")
        + tables.throughput(summary["training"]),
        "Inference on 10,000 resident images": tables.throughput(summary["inference"]),
        "`flashcnn train` as a process": tables.processes(summary["process_seconds_by_model"]),
        "Chosen variants: geometric mean and range": pictures.get("convolutions", "")
        + tables.kernel_overview(cases),
        **{f"Convolutions in {p}, batch 128": tables.convolutions(cases, p) for p in AS_EXACT_AS},
        "ReLU and pooling beyond L2": tables.streaming(summary["streaming"]),
    }
    return "\n".join(
        [opening + "\n", *(f"### {t}\n\n{body}" for t, body in sections.items() if body)]
    )


def update_page(directory: Path, page: Path) -> None:
    before, begin, rest = page.read_text().partition(BEGIN)
    _, end, after = rest.partition(END)
    if not end:
        raise SystemExit(f"{page} lacks the lines {BEGIN} and {END}")
    summary, cases = write_summary(directory), read_cases(directory / "kernels.tsv")
    pictures = {}
    for name, chart in make_charts(summary, cases).items():
        file = Path("charts", f"gpu-{name}.svg")
        (page.parent / file).parent.mkdir(exist_ok=True)
        (page.parent / file).write_text(chart)
        pictures[name] = f"![Speed-ups: {name}]({file})\n\n"
    page.write_text(f"{before}{begin}\n\n{make_section(summary, cases, pictures)}\n{end}{after}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="gpu-tables", description=__doc__)
    parser.add_argument("results", type=Path, help="bench/results/<gpu>")
    parser.add_argument("--page", type=Path, default=ROOT / "docs/performance.md")
    args = parser.parse_args()
    if not (args.results / "parts").is_dir():
        parser.error(f"{args.results} has no results of scripts/gpu-report")
    update_page(args.results, args.page)
    cases = read_cases(args.results / "kernels.tsv")
    print(tables.rule_losses(cases) or f"The rule loses in none of the {len(cases)} cases timed.")


if __name__ == "__main__":
    main()
