"""Running the benchmarks' programs within a time limit, whatever they do."""

import contextlib
import importlib.util
import os
import shlex
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from results import Record

Command = Sequence[str | Path]
KEPT_CHARACTERS = 3000  # From each end of a failure's output.


def excerpt(text: str) -> str:
    if len(text) <= 2 * KEPT_CHARACTERS:
        return text
    return f"{text[:KEPT_CHARACTERS]}\n[...]\n{text[-KEPT_CHARACTERS:]}"


def library_path() -> str:
    """After the caller's own and the toolkit, NVIDIA's wheels: they may have the only cuDNN."""
    wheels = importlib.util.find_spec("nvidia")
    roots = (wheels and wheels.submodule_search_locations) or []
    directories = [Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "lib64")]
    directories += [Path(root, package, "lib") for root in roots for package in ("cudnn", "cu13")]
    present = [str(directory) for directory in directories if directory.is_dir()]
    return os.pathsep.join(filter(None, [os.environ.get("LD_LIBRARY_PATH"), *present]))


class Job:
    """A program in a process group of its own, with its output in files, which cannot fill up."""

    def __init__(self, command: Command, environment: Mapping[str, str]) -> None:
        self.command = [str(word) for word in command]
        self._directory = tempfile.TemporaryDirectory()
        self._out, self._errors = (
            Path(self._directory.name, "out"),
            Path(self._directory.name, "errors"),
        )
        self.started = time.monotonic()
        with self._out.open("w") as out, self._errors.open("w") as errors:
            self.process = subprocess.Popen(
                self.command,
                stdin=subprocess.PIPE,
                stdout=out,
                stderr=errors,
                env={**os.environ, **environment},
                process_group=0,
            )

    def output(self) -> str:
        return self._out.read_text(errors="replace")

    def errors(self) -> str:
        return self._errors.read_text(errors="replace")

    def wait(self, seconds: float) -> int | None:
        """Its exit status, or None if it is still running. Popen.wait would poll too coarsely."""
        waiter = threading.Thread(target=self.process.wait, daemon=True)
        waiter.start()
        waiter.join(seconds)
        return self.process.returncode

    def close_input(self) -> None:
        if self.process.stdin:
            self.process.stdin.close()

    def send(self, number: signal.Signals) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def end(self) -> None:
        self.send(signal.SIGKILL)
        self.wait(10)  # A process that is stuck in the driver may never go.
        self.close_input()
        self._directory.cleanup()


@dataclass(frozen=True)
class Outcome:
    status: int | None  # None if it ran out of time or could not start.
    output: str
    errors: str
    seconds: float


@dataclass
class Host:
    """What one part of the report runs on, and what went wrong in it."""

    programs: Path
    results: Path
    python: str
    seconds: float
    resume: bool = False
    failures: list[Record] = field(default_factory=list)
    started: float = field(default_factory=time.monotonic)

    def seconds_left(self) -> float:
        return self.seconds - (time.monotonic() - self.started)

    def file(self, name: str) -> Path:
        """A file of this part's, emptied of an earlier run's results unless that is resumed."""
        if not self.resume:
            (self.results / name).unlink(missing_ok=True)
        return self.results / name

    def fail(self, what: str, why: str, output: str = "") -> None:
        print(f"  FAILED {what}: {why}", flush=True)
        self.failures.append({"what": what, "why": why, "output": excerpt(output)})

    def attempt(
        self, command: Command, seconds: float, environment: Mapping[str, str] | None = None
    ) -> Outcome:
        seconds = min(seconds, self.seconds_left())
        if seconds <= 0:
            return Outcome(None, "", "the part's time was up before it could start", 0)
        try:
            job = Job(command, {"LD_LIBRARY_PATH": library_path(), **(environment or {})})
        except OSError as error:
            return Outcome(None, "", str(error), 0)
        try:
            return Outcome(
                job.wait(seconds), job.output(), job.errors(), time.monotonic() - job.started
            )
        finally:
            job.end()

    def judge(self, what: str, outcome: Outcome) -> bool:
        """Whether it succeeded. If not, the failure is recorded."""
        if outcome.status == 0:
            return True
        if outcome.status is None and outcome.seconds > 0:
            why = f"stopped after {outcome.seconds:.0f} s"
        else:
            last_words = (outcome.errors.strip().splitlines() or [""])[-1][:300]
            why = f"status {outcome.status} {last_words}" if outcome.status else last_words
        self.fail(what, why.strip(), outcome.output + outcome.errors)
        return False

    def run(self, program: str, *arguments: str, seconds: float) -> Outcome | None:
        """One of the project's programs. None if it failed."""
        outcome = self.attempt([self.programs / program, *arguments], seconds)
        return outcome if self.judge(shlex.join([program, *arguments]), outcome) else None
