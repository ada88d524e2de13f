"""The search for the fastest configuration of PyTorch and JAX.

Nearly all of a peer's time goes to compiling, so many prepare side by side. One that is ready says
so and waits; the others are then suspended while it is timed.
"""

import os
import shlex
import signal
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from gpu_host import Host, Job
from results import Record, append_record, json_lines, read_records
from timings import HEADLINE_PRESETS, OTHER_MODELS, SWEEP_RUNS

PEERS = Path(__file__).parents[1] / "peers"
CONVOLUTIONAL = ["keras", "lenet5", "pytorch"]
DENSE = ["mlp", "logistic"]
# Each framework's configuration that is likeliest to be fastest: it has the fewest launches.
BEST_TUNINGS = ["--compile=step", "--graphs=unrolled"]
PREPARATION_SECONDS = 240
POLL_SECONDS = 0.05
DRAIN_SECONDS = 0.2  # For work that the suspended have already given the GPU.

ENVIRONMENT = {
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # Or the first JAX takes three quarters of the GPU.
    "TORCHINDUCTOR_COMPILE_THREADS": "4",
    "PYTHONUNBUFFERED": "1",
}


@dataclass(frozen=True)
class Trial:
    script: str
    task: str
    model: str
    precision: str
    flags: str
    seconds: float = 20  # The longest that its timed passes may take.

    def __str__(self) -> str:
        model = shlex.quote(self.model)
        return f"{self.script} --model={model} --precision={self.precision} {self.flags}"


def training_trials(models: list[str], precision: str, tunings: list[str]) -> Iterator[Trial]:
    for tuning, model in product(tunings, models):
        script = "torch_peer.py" if "--compile" in tuning else "jax_peer.py"
        yield Trial(script, "train", model, precision, f"--epochs=5 {tuning}")


def inference_trials() -> Iterator[Trial]:
    """As flashcnn's test pass: 10,000 images that are on the device already."""
    flags = "--task=infer --limit=10000 --batch=10000 --epochs=21"
    for precision, model in product(["bf16", "fp32"], CONVOLUTIONAL + DENSE):
        yield Trial("jax_peer.py", "infer", model, precision, flags)
        yield Trial("torch_peer.py", "infer", model, precision, f"{flags} --compile=model")


def all_trials() -> list[Trial]:
    """The likeliest winners come first, since time may not reach the last."""
    likely = [
        "--compile=step",
        "--compile=model",
        "--compile=none",
        "--graphs=unrolled",
        "--graphs=default",
    ]
    for_convolutions = [
        "--compile=step --layout=nchw",
        "--compile=none --layout=nchw",
        "--graphs=unrolled --conv=patches",
    ]
    unlikely = [
        "--graphs=loops",
        "--graphs=loops --unroll=16",
        "--graphs=default --conv=patches",
        "--compile=model --layout=nchw",
    ]
    best_guesses = ["--compile=step", "--graphs=unrolled", "--compile=none --layout=nchw"]
    return [
        *training_trials(CONVOLUTIONAL, "bf16", likely + for_convolutions),
        *training_trials(OTHER_MODELS, "bf16", BEST_TUNINGS),
        *training_trials(CONVOLUTIONAL, "tf32", best_guesses),
        *training_trials(DENSE, "bf16", likely),
        *training_trials(CONVOLUTIONAL + DENSE, "fp32", best_guesses),
        *inference_trials(),
        *training_trials(CONVOLUTIONAL, "bf16", unlikely),
        *training_trials(DENSE, "tf32", best_guesses),
        *training_trials(CONVOLUTIONAL, "fp32", ["--compile=step --layout=nchw", "--conv=patches"]),
    ]


def sweep_trials() -> list[Trial]:
    return [
        Trial(
            "jax_sweep_peer.py",
            "sweep",
            "lenet5",
            precision,
            f"--runs={SWEEP_RUNS} --epochs=2 --conv={conv}",
            seconds=55,
        )
        for precision, conv in product(["bf16", "tf32"], ["patches", "library"])
    ]


class Search:
    def __init__(self, host: Host, file: Path, scripts: Path = PEERS) -> None:
        self.host, self.file, self.scripts = host, file, scripts
        self.preparing: dict[Trial, Job] = {}

    def run(self, trials: list[Trial], width: int) -> None:
        done = {record["trial"] for record in read_records(self.file)}
        waiting = [trial for trial in trials if str(trial) not in done]
        try:
            while (waiting or self.preparing) and self.host.seconds_left() > 0:
                while waiting and len(self.preparing) < width:
                    self.start(waiting.pop(0))
                time.sleep(POLL_SECONDS)
                for trial in list(self.preparing):
                    self.attend(trial)
        finally:
            for job in self.preparing.values():
                job.end()
        if left := len(waiting) + len(self.preparing):
            self.host.fail("the search", f"time ran out with {left} to try; --resume goes on")

    def start(self, trial: Trial) -> None:
        script, *flags = shlex.split(str(trial))
        command = [self.host.python, str(self.scripts / script), *flags, "--device=cuda", "--wait"]
        self.preparing[trial] = Job(command, ENVIRONMENT)

    def attend(self, trial: Trial) -> None:
        job = self.preparing[trial]
        if job.process.poll() is not None:
            self.finish(trial, {"error": f"status {job.process.returncode}"})
        elif "ready" in job.output().splitlines():
            if self.host.seconds_left() > 0:
                self.finish(trial, self.time_alone(job, trial.seconds))
        elif time.monotonic() - job.started > PREPARATION_SECONDS:
            self.finish(trial, {"error": f"not ready after {PREPARATION_SECONDS} s"})

    def time_alone(self, job: Job, seconds: float) -> Record:
        others = [other for other in self.preparing.values() if other is not job]
        paused = time.monotonic()
        for other in others:
            other.send(signal.SIGSTOP)
        try:
            time.sleep(DRAIN_SECONDS)
            job.close_input()
            while True:
                ended = job.process.poll() is not None
                if lines := json_lines(job.output()):
                    return lines[-1]
                if ended or time.monotonic() - paused > seconds:
                    return {"error": "it gave no result"}
                time.sleep(POLL_SECONDS)
        finally:
            for other in others:
                other.send(signal.SIGCONT)
                other.started += time.monotonic() - paused

    def finish(self, trial: Trial, result: Record) -> None:
        job = self.preparing.pop(trial)
        if "error" in result:
            self.host.fail(str(trial), result["error"], job.errors()[-1500:])
        else:
            print(f"  {result['epoch_seconds'] * 1e3:9.2f} ms  {trial}", flush=True)
        job.end()
        about = {"task": trial.task, "model": trial.model, "precision": trial.precision}
        append_record(self.file, {"trial": str(trial), **about, **result})


def run_search(host: Host, trials: list[Trial]) -> None:
    cores = len(os.sched_getaffinity(0))
    Search(host, host.file("peers.jsonl")).run(trials, width=min(max(1, cores * 3 // 4), 12))


def search_peers(host: Host) -> None:
    run_search(host, all_trials())


def search_headline_peers(host: Host) -> None:
    run_search(host, list(training_trials(HEADLINE_PRESETS, "bf16", BEST_TUNINGS)))


def search_sweep_peers(host: Host) -> None:
    trials = sweep_trials()
    Search(host, host.file("sweep_peers.jsonl")).run(trials, width=len(trials))
