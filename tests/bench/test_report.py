"""The report's driver, on stand-ins for the programs that crash, hang and print as told."""

import gzip
import json
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
import timings
from gpu_host import Host
from gpu_tables import ROOT
from peer_search import Search, Trial, all_trials, sweep_trials
from results import read_records


def write_program(file: Path, body: str) -> None:
    file.write_text(f"#!/bin/sh\n{body}\n")
    file.chmod(0o755)


def write_flashcnn(directory: Path, card: str, otherwise: str = "exit 1") -> None:
    info = json.dumps({"devices": [{"name": "cuda:0", "description": card}]})
    write_program(directory / "flashcnn", f"[ $1 = info ] && echo '{info}' && exit\n{otherwise}")


def report(directory: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-B", ROOT / "bench/report/gpu_report.py", *arguments]
    command += [f"--programs={directory}", f"--results={directory}/results"]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture
def host(tmp_path: Path) -> Host:
    return Host(tmp_path, tmp_path, sys.executable, seconds=100)


def test_the_simulator_gets_no_report(tmp_path: Path) -> None:
    write_flashcnn(tmp_path, "ptxsim sm_90")
    done = report(tmp_path, "kernels")
    assert done.returncode == 1 and "simulator" in done.stderr
    assert not (tmp_path / "results").exists()


def test_failures_cost_only_their_own_results(tmp_path: Path) -> None:
    write_flashcnn(tmp_path, "Some GPU", otherwise="""echo '{"test_accuracy": 0.99}'""")
    write_program(tmp_path / "training_bench", "echo not JSON")
    write_program(tmp_path / "time_to_accuracy", "echo out of memory >&2; exit 1")
    write_program(tmp_path / "cuda_startup", "exit 0")
    write_program(tmp_path / "good_test", '[ "$1 $SETTING" = "--flag on" ]')
    write_program(tmp_path / "bad_test", "kill -SEGV $$")
    properties = [
        {"name": "LABELS", "value": ["gpu"]},
        {"name": "ENVIRONMENT", "value": ["SETTING=on"]},
    ]
    tests = [
        {
            "name": n,
            "command": ["with-gpu", "sim", f"/old/{n}_test", "--flag"],
            "properties": properties,
        }
        for n in ("bad", "good")
    ]
    (tmp_path / "tests.json").write_text(json.dumps({"tests": [*tests, {"name": "on the host"}]}))

    done = report(tmp_path, "tests", "training")
    assert done.returncode == 1 and "out of memory" in done.stdout
    directory = tmp_path / "results/some-gpu"
    passed = {
        record["test"]: record["passed"] for record in read_records(directory / "tests.jsonl")
    }
    assert passed == {"bad": False, "good": True}
    summary = json.loads((directory / "summary.json").read_text())
    assert summary["process_seconds"] > 0 and summary["ms_to_99"] is None
    assert summary["parts"]["training"]["failures"] == 3
    with tarfile.open(tmp_path / "results/some-gpu.tar.gz") as archive:
        assert "some-gpu/summary.json" in archive.getnames()


def test_probes_get_uncompressed_data(host: Host, monkeypatch) -> None:
    (host.programs / "mnist").mkdir()
    (host.programs / "mnist/images.gz").write_bytes(gzip.compress(b"pixels"))
    monkeypatch.setenv("FLASHCNN_DATA", str(host.programs))
    write_program(host.programs / "probe_read", 'cat "$1/images"')
    timings.run_probes(host)
    assert (host.results / "probe_read.txt").read_text() == "pixels"


def test_a_hang_is_stopped_and_keeps_its_output(host: Host) -> None:
    write_program(host.programs / "hang", "echo so far; sleep 100")
    assert host.run("hang", seconds=1) is None
    assert host.failures[0]["why"].startswith("stopped") and "so far" in host.failures[0]["output"]


def test_the_kernel_benchmark_is_started_again_after_a_crash(host: Host) -> None:
    write_program(
        host.programs / "kernel_bench",
        r"""journal=${1#--journal=}
        if [ -e $journal ]; then printf 'died\t\nop\tb\tsecond\tok\t\n' >>$journal; exit; fi
        printf 'op\tshape\tname\tstatus\tdetail\nop\ta\tfirst\t' >$journal; kill -SEGV $$""",
    )
    timings.run_kernels(host)
    assert "second\tok" in (host.results / "kernels.tsv").read_text()
    assert [failure["what"] for failure in host.failures] == ["kernel_bench", "op first on a"]


def test_a_peer_is_timed_while_the_others_stand_still(host: Host) -> None:
    pulse = host.results / "pulse"
    (host.programs / "peer.py").write_text(f"""
import os, sys, time
if "--model=slow" in sys.argv:
    while not os.path.exists("{pulse}.stop"):
        open("{pulse}", "a").write(".")
        time.sleep(0.01)
    sys.exit("it could not compile")
while not os.path.exists("{pulse}"):
    time.sleep(0.01)
print("ready")
sys.stdin.read()
before = os.path.getsize("{pulse}")
time.sleep(0.2)
open("{pulse}.stop", "w")
print('{{"epoch_seconds": 1, "beats": %d}}' % (os.path.getsize("{pulse}") - before))
""")
    trials = [Trial("peer.py", "train", model, "bf16", "") for model in ("slow", "quick")]
    file = host.results / "peers.jsonl"
    for _ in range(2):  # The second search has nothing left to try.
        Search(host, file, host.programs).run(trials, width=2)
    quick, slow = read_records(file)
    assert (quick["model"], quick["beats"]) == ("quick", 0)
    assert slow["error"] == "status 1" and "could not compile" in host.failures[0]["output"]


def test_no_configuration_is_tried_twice() -> None:
    names = [str(trial) for trial in all_trials() + sweep_trials()]
    assert len(set(names)) == len(names)
