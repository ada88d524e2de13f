"""Tests and times flashcnn and its peers on this host's GPU.

It writes bench/results/<gpu>/ and an archive of that. A step that fails is recorded, and the rest
go on; the exit status is then 1.
"""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import tarfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path

import checks
import peer_search
import tables
import timings
from gpu_host import Host
from gpu_tables import ROOT, write_summary
from results import Record, json_lines

Step = Callable[[Host], None]

PARTS: dict[str, list[Step]] = {
    "quick": [
        timings.time_headline_training,
        timings.time_to_accuracy,
        peer_search.search_headline_peers,
    ],
    "probes": [timings.run_probes],
    "tests": [checks.run_tests],
    "sanitizer": [checks.run_sanitizer],
    "training": [
        timings.time_training,
        timings.time_to_accuracy,
        timings.time_processes,
        timings.time_fused_phases,
    ],
    "kernels": [timings.run_kernels],
    "peers": [peer_search.search_peers],
    "sweep": [timings.time_sweep, peer_search.search_sweep_peers],
    "more-kernels": [timings.run_more_kernels],
}


def printed_by(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=20).stdout.strip()
    except (OSError, subprocess.TimeoutExpired):
        return ""


def identify(programs: Path) -> Record:
    """The GPU and the code. Exits if there is no real GPU."""
    asker = Host(programs, Path(), "", seconds=60)
    outcome = asker.run("flashcnn", "info", "--json", seconds=60)
    if outcome is None:
        sys.exit(f"gpu-report: {programs}/flashcnn does not run here")
    devices = json_lines(outcome.output)[-1]["devices"]
    names = [device["description"] for device in devices if device["name"].startswith("cuda")]
    if not names:
        sys.exit("gpu-report: flashcnn finds no GPU; `flashcnn info` says why")
    if names[0].startswith("ptxsim"):
        sys.exit("gpu-report: this is the simulator, whose times mean nothing")
    stamp = programs / "COMMIT"
    describe = ["git", "-C", str(ROOT), "describe", "--always", "--dirty", "--abbrev=12"]
    state = "--query-gpu=driver_version,clocks.max.sm,power.limit"
    return {
        "device": names[0],
        "commit": stamp.read_text().strip() if stamp.exists() else printed_by(*describe),
        "driver": printed_by("nvidia-smi", state, "--format=csv,noheader"),
    }


def run_part(name: str, host: Host, identity: Record) -> None:
    print(f"{name}:", flush=True)
    try:
        for step in PARTS[name]:
            try:
                step(host)
            except Exception as error:  # No step's fault may cost the others their results.
                host.fail(step.__name__, repr(error), traceback.format_exc())
    except BaseException:
        host.fail(name, "interrupted")
        raise
    finally:
        seconds = round(host.seconds - host.seconds_left())
        date = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        record = {**identity, "date": date, "seconds": seconds, "failures": host.failures}
        (host.results / "parts" / f"{name}.json").write_text(json.dumps(record) + "\n")
        print(f"  took {seconds} s, with {len(host.failures)} failures", flush=True)


def pack(directory: Path, archive: Path) -> None:
    """The raw results are packed even if they cannot be summarised."""
    try:
        print(f"\n{tables.targets(write_summary(directory))}")
    except Exception:
        traceback.print_exc()
    archive.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(archive, "w:gz") as packed:
        packed.add(directory, directory.name)
    print(f"{directory} is packed in {archive}", flush=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="gpu-report", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; default: all but quick"
    )
    parser.add_argument("--minutes", type=float, default=7, help="the limit for each part")
    parser.add_argument("--resume", action="store_true", help="keep what an earlier run finished")
    parser.add_argument("--results", type=Path, default=ROOT / "bench/results")
    parser.add_argument("--archive", type=Path, help="default: <gpu>.tar.gz among the results")
    parser.add_argument("--python", default=sys.executable, help="one with PyTorch and JAX")
    parser.add_argument("--programs", type=Path, required=True, help=argparse.SUPPRESS)
    args = parser.parse_intermixed_args()
    if unknown := [part for part in args.parts if part not in PARTS]:
        parser.error(f"{unknown[0]} is not one of {', '.join(PARTS)}")
    return args


def main() -> int:
    args = parse_arguments()
    # What was measured before an outer time limit is still written and packed.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    identity = identify(args.programs)
    directory = args.results / re.sub("[^a-z0-9]+", "-", identity["device"].lower()).strip("-")
    (directory / "parts").mkdir(parents=True, exist_ok=True)
    print(f"{identity['device']}, commit {identity['commit']}, {os.cpu_count()} CPU cores")
    failed = False
    for name in args.parts or [name for name in PARTS if name != "quick"]:
        host = Host(args.programs, directory, args.python, 60 * args.minutes, args.resume)
        try:
            run_part(name, host, identity)
        finally:
            pack(directory, args.archive or args.results / f"{directory.name}.tar.gz")
        failed |= bool(host.failures)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
