"""Puts the benchmarks' modules on the path. Every figure in these tests is made up."""

import sys
from pathlib import Path

sys.path[:0] = [
    str(Path(__file__).parents[2] / "bench" / directory) for directory in ("report", "peers")
]
