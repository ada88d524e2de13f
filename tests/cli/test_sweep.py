import csv
import json
import math
import signal
import statistics

import pytest
from making import write_noise

PIPE_BYTES = 4096
MANY = 400  # Their lines overfill the pipe, so a sweep cannot finish while nobody reads.


def runs_of(lines):
    """What each run came to, whatever the order and whichever command trained it."""
    runs = [line for line in lines if "seed" in line]
    outcomes = {
        (run["lr"], run["weight_decay"], run["seed"]): (run["loss"], run["test_accuracy"])
        for run in runs
    }
    assert len(outcomes) == len(runs)
    return outcomes


def settings_of(lines):
    return [(line["lr"], line["mean"], line["ci95"]) for line in lines if "seed" not in line]


def start_stalled(flashcnn, *arguments):
    """A sweep that has finished at least one run, and waits for its output to be read."""
    process = flashcnn.start("sweep", *arguments, "--json", pipesize=PIPE_BYTES)
    assert "seed" in json.loads(process.stdout.readline())
    return process


def test_each_run_equals_train_on_one_thread(flashcnn, job):
    grid = ("--lr", "0.01,0.03", "--weight-decay", 0, 0.5, "--seed", 7, "--seeds", 2)
    runs = runs_of(flashcnn.json("sweep", *job, "--lr", 9, *grid, "--threads", 3))
    assert set(runs) == {(r, d, s) for r in (0.01, 0.03) for d in (0, 0.5) for s in (7, 8)}
    for (rate, decay, seed), outcome in runs.items():
        flags = ("--lr", rate, "--weight-decay", decay, "--seed", seed)
        epoch, result = flashcnn.json("train", *job, *flags)
        assert outcome == (epoch["loss"], result["test_accuracy"])


def test_settings_follow_the_runs_and_are_not_ranked(flashcnn, job):
    lines = flashcnn.json("sweep", *job, "--lr", "0.03,0.01", "--seeds", 5)
    assert [line["lr"] for line in lines[10:]] == [0.03, 0.01]
    for setting in lines[10:]:
        scores = [run["test_accuracy"] for run in lines[:10] if run["lr"] == setting["lr"]]
        mean, deviation = statistics.mean(scores), statistics.stdev(scores)
        margin = 2.7764451 * deviation / math.sqrt(5)
        assert (setting["mean"], setting["std"]) == pytest.approx((mean, deviation))
        assert setting["ci95"] == pytest.approx([mean - margin, mean + margin])
        assert not {"rank", "seed"} & set(setting)
    assert lines[-1]["runs"] == 10
    assert lines[-1]["runs_per_second"] == pytest.approx(10 / lines[-1]["sweep_seconds"])


def test_validation_ranks_and_a_diverged_run_is_reported(flashcnn, job):
    flags = (*job, "--optimizer", "sgd", "--lr", "1e30,0.01,0.3", "--validation", 0.3)
    lines = flashcnn.json("sweep", *flags)
    assert (lines[0]["diverged"], lines[0]["test_accuracy"]) == (True, None)
    best, second, worst = lines[3:]
    assert [line["rank"] for line in lines[3:]] == [1, 2, 3]
    assert best["validation_mean"] >= second["validation_mean"]
    assert (worst["lr"], worst["diverged_seeds"], worst["mean"]) == (1e30, 1, None)
    assert (best["std"], best["ci95"]) == (None, None)
    table = flashcnn.run("sweep", *flags).stdout
    assert "(1 diverged)" in table
    assert f"{best['mean']:.2%}" in table


@pytest.mark.parametrize(
    ("ending", "out"), [(signal.SIGINT, ()), (signal.SIGKILL, ()), (signal.SIGKILL, ("--out", "r"))]
)
def test_the_same_command_continues_an_interrupted_sweep(flashcnn, job, ending, out):
    flags = (*job, "--seeds", MANY)
    whole = flashcnn.json("sweep", *flags)
    process = start_stalled(flashcnn, *flags, *out)
    process.send_signal(ending)
    _, complaint = process.communicate()
    assert ("the same command continues" in complaint) == (ending == signal.SIGINT)

    assert flashcnn.json("sweep", *flags, "--batch", 9)[-1]["resumed_runs"] == 0
    again = flashcnn.json("sweep", *flags, *out)
    assert 0 < again[-1]["resumed_runs"] == sum(run["resumed"] for run in again[:-1]) < MANY
    assert (runs_of(again), settings_of(again)) == (runs_of(whole), settings_of(whole))
    assert list((flashcnn.directory / "cache").rglob("*.csv")) == []


def test_a_file_of_results_grows_and_survives_a_torn_row(flashcnn, job, tmp_path):
    file = tmp_path / "results.csv"
    flashcnn.run("sweep", *job, "--seeds", 3, "--out", file)
    file.write_text(file.read_text()[:-3])
    lines = flashcnn.json("sweep", *job, "--seeds", 4, "--resume", file)
    assert [run["resumed"] for run in lines[:-1]] == [True, True, False, False]
    rows = csv.DictReader(row for row in file.read_text().splitlines() if row[0] != "#")
    assert [float(row["test_accuracy"]) for row in rows] == [r["test_accuracy"] for r in lines[:-1]]
    file.write_text(file.read_text() + " \n\n")  # As an editor may leave it.
    assert flashcnn.json("sweep", *job, "--seeds", 2, "--out", file)[-1]["resumed_runs"] == 2


def test_results_of_other_flags_or_data_are_rejected_and_kept(flashcnn, job, tmp_path):
    file = tmp_path / "results.csv"
    flashcnn.run("sweep", *job, "--out", file)
    flashcnn.run("train", *job, "--out", "weights")
    before = file.read_bytes()
    for *flags, cause in [
        ("--epochs", 2, "epochs: 2"),
        ("--data", write_noise(tmp_path / "other", seed=1), "training samples"),
        ("--init", "weights", "given weights"),
        ("--device", "reference", "device: reference"),
    ]:
        assert cause in flashcnn.error("sweep", *job, *flags, "--out", file)
    assert file.read_bytes() == before
    file.write_bytes(before + b"0.001,0,1,0,x,,\n")
    assert "corrupt" in flashcnn.error("sweep", *job, "--out", file)


def test_no_other_file_is_written_over(flashcnn, job, tmp_path):
    (tmp_path / "notes").write_text("mine")
    assert "not the results of a sweep" in flashcnn.error("sweep", *job, "--out", "notes")
    assert (tmp_path / "notes").read_text() == "mine"
    assert "no such file" in flashcnn.error("sweep", *job, "--resume", "absent")
    with start_stalled(flashcnn, *job, "--seeds", MANY, "--out", "busy"):
        assert "another sweep is writing" in flashcnn.error("sweep", *job, "--out", "busy")


def test_it_runs_without_a_cache(flashcnn, job, tmp_path):
    (tmp_path / "cache").touch()
    assert "an interruption loses the finished runs" in flashcnn.run("sweep", *job).stdout


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--lr", "0.1,"], "--lr: '' is not a number"),
        (["--lr", "0.1,0.10"], "twice"),
        (["--weight-decay", "0,-1"], "--weight-decay"),
        (["--seeds", 0], "at least 1"),
        (["--seeds", 50001, "--lr", "1,2"], "at most 100,000 runs"),
        (["--seeds", 2, "--seed", 2**64 - 1], "--seed"),
        (["--out", "a", "--resume", "b"], "leave out --out"),
    ],
)
def test_a_usage_error_gets_one_line_and_status_2(flashcnn, job, flags, cause):
    assert cause in flashcnn.error("sweep", *job, *flags, status=2)
