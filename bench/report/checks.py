"""The parts that ask whether the kernels are right on this GPU."""

import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from gpu_host import Command, Host
from results import append_record, read_records

SANITIZERS = ["memcheck", "racecheck", "initcheck", "synccheck"]


@dataclass(frozen=True)
class Test:
    name: str
    command: Command
    environment: dict[str, str]


def gpu_tests(host: Host) -> list[Test]:
    """Those that CTest labels `gpu`, without the wrapper that falls back on the simulator."""
    listing = host.programs / "tests.json"  # A bundle has no build tree for CTest to read.
    ctest = ["ctest", "--test-dir", str(host.programs), "--show-only=json-v1"]
    text = listing.read_text() if listing.exists() else subprocess.check_output(ctest, text=True)
    tests = []
    for test in json.loads(text)["tests"]:
        properties = {entry["name"]: entry["value"] for entry in test.get("properties", [])}
        if "gpu" not in properties.get("LABELS", []):
            continue
        _, _, program, *arguments = test["command"]
        own = host.programs / Path(program).name
        if not own.exists() and listing.exists():
            print(f"  {test['name']} needs a checkout, so it is left out")
            continue
        environment = dict(
            entry.split("=", 1) for entry in properties.get("ENVIRONMENT", []) if entry
        )
        if environment.get("FLASHCNN_SIMULATE") == "1":
            continue  # It asks the simulator, and a card cannot answer.
        tests.append(
            Test(test["name"], [own if own.exists() else program, *arguments], environment)
        )
    return tests


def run_all(host: Host, tests: list[Test], file: Path, seconds: float) -> None:
    """Side by side, since they spend their time in the reference."""
    done = {record["test"] for record in read_records(file) if record["passed"]}

    def run(test: Test) -> None:
        outcome = host.attempt(test.command, seconds, test.environment)
        passed = host.judge(test.name, outcome)
        append_record(
            file, {"test": test.name, "passed": passed, "seconds": round(outcome.seconds)}
        )

    if not tests:
        host.fail("the tests", "there are none for a GPU")
    with ThreadPoolExecutor(max(1, (os.cpu_count() or 1) // 2)) as pool:
        list(pool.map(run, [test for test in tests if test.name not in done]))


def run_tests(host: Host) -> None:
    run_all(host, gpu_tests(host), host.file("tests.jsonl"), seconds=120)


def run_sanitizer(host: Host) -> None:
    path = os.pathsep.join([os.environ.get("PATH", ""), "/usr/local/cuda/bin"])
    sanitizer = shutil.which("compute-sanitizer", path=path)
    if sanitizer is None:
        host.fail("compute-sanitizer", "it is not on the PATH")
        return
    # Some tests provoke API errors, to see how they are reported.
    flags = ["--error-exitcode=1", "--print-limit=10", "--report-api-errors=no"]
    # A benchmark repeats its kernels thousands of times, and has none that the tests lack.
    tests = [test for test in gpu_tests(host) if not test.name.startswith("bench")]
    under_each = [
        Test(f"{tool} {t.name}", [sanitizer, f"--tool={tool}", *flags, *t.command], t.environment)
        for tool in SANITIZERS
        for t in tests
    ]
    run_all(host, under_each, host.file("sanitizer.jsonl"), seconds=180)
