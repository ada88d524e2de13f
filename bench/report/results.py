"""The files of bench/results/<gpu>/. Any of them may be missing, as each part writes its own."""

import csv
import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Record = dict[str, Any]

# A peer may use any precision that is at least as exact as ours.
AS_EXACT_AS = {"fp32": ("fp32",), "bf16": ("fp32", "tf32", "bf16")}


def json_lines(text: str) -> list[Record]:
    """The lines that hold a JSON object; a library's chatter and a cut-off line do not."""
    records = []
    for line in text.splitlines():
        try:
            record = json.loads(line)
        except ValueError:
            continue
        if isinstance(record, dict):
            records.append(record)
    return records


def read_records(file: Path) -> list[Record]:
    return json_lines(file.read_text()) if file.exists() else []


def append_record(file: Path, record: Record) -> None:
    with file.open("a") as out:
        out.write(json.dumps(record) + "\n")


@dataclass(frozen=True)
class Timed:
    """One contender on one case, from a row of kernel_bench's journal."""

    name: str
    math: str
    peer: bool
    chosen_for: list[str]
    detail: str
    bytes: float
    warm: float
    spread: float
    cold: float
    roofline: float


@dataclass(frozen=True)
class Case:
    group: str
    batch: int
    op: str
    shape: str
    layers: str
    flop: float
    timed: list[Timed]

    @property
    def counts_for_cudnn_target(self) -> bool:
        return self.group == "preset" and self.batch in (128, 1024) and "conv" in self.op

    def chosen(self, precision: str) -> Timed | None:
        return next((one for one in self.timed if precision in one.chosen_for), None)

    def fastest(self, precision: str, *, peer: bool) -> Timed | None:
        allowed = [t for t in self.timed if t.peer == peer and t.math in AS_EXACT_AS[precision]]
        return min(allowed, key=lambda one: one.warm, default=None)

    def rival(self, precision: str) -> Timed | None:
        """The best peer, provided that the library was timed at this very precision."""
        timed = any(one.peer and one.math == precision for one in self.timed)
        return self.fastest(precision, peer=True) if timed else None


def read_journal(file: Path) -> list[dict[str, str]]:
    if not file.exists():
        return []
    with file.open() as text:
        return list(csv.DictReader(text, delimiter="\t", quoting=csv.QUOTE_NONE, restval=""))


def read_cases(file: Path) -> list[Case]:
    cases: dict[tuple[str, int, str, str, str, float], list[Timed]] = defaultdict(list)
    for row in read_journal(file):
        key = row["group"], int(row["batch"]), row["op"], row["shape"], row["layers"]
        timed = cases[(*key, float(row["flop"]))]
        if row["status"] == "ok":
            timed.append(
                Timed(
                    row["name"],
                    row["math"],
                    row["peer"] == "1",
                    row["chosen_for"].split(),
                    row["detail"],
                    float(row["bytes"]),
                    float(row["warm_seconds"]),
                    float(row["warm_spread"]),
                    float(row["cold_seconds"]),
                    float(row["roofline"]),
                )
            )
    return [Case(*key, timed) for key, timed in cases.items()]
