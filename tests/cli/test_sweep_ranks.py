"""Sweeps under mpirun, with two ranks on this machine."""

import os

import pytest
from test_sweep import runs_of, settings_of

TWO_RANKS = (os.environ["MPIEXEC"], "-n", "2")


@pytest.fixture(autouse=True)
def open_mpi_on_this_machine(flashcnn):
    flashcnn.environment |= {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_oob_tcp_if_include": "lo",
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0",  # Open MPI's own.
    }


@pytest.fixture
def sweep(job):
    return ("sweep", *job, "--lr", "0.01,0.03,0.1", "--threads", 2)


def test_two_ranks_print_what_one_process_does(flashcnn, sweep):
    flags = (*sweep, "--seeds", 3, "--validation", 0.2)
    alone, shared = flashcnn.json(*flags), flashcnn.json(*flags, launcher=TWO_RANKS)
    assert (alone[-1]["ranks"], shared[-1]["ranks"]) == (1, 2)
    assert (runs_of(shared), settings_of(shared)) == (runs_of(alone), settings_of(alone))


def test_ranks_continue_a_sweep_with_fewer_runs_left_than_ranks(flashcnn, sweep):
    flashcnn.run(*sweep, "--lr", "0.01,0.1", "--out", "results")
    shared = flashcnn.json(*sweep, "--out", "results", launcher=TWO_RANKS)
    assert shared[-1]["resumed_runs"] == 2
    assert runs_of(shared) == runs_of(flashcnn.json(*sweep))


def test_a_rank_with_other_flags_ends_them_all(flashcnn, sweep):
    own_seed = ("sh", "-c", 'exec "$@" --seed ${OMPI_COMM_WORLD_RANK:-$PMI_RANK}', "sh")
    failure = flashcnn.run(*sweep, launcher=(*TWO_RANKS, *own_seed), status=2)
    assert "rank 1 has other flags" in failure.stderr


def test_tasks_that_mpi_cannot_join_do_not_each_train_everything(flashcnn, sweep):
    flashcnn.environment["SLURM_STEP_NUM_TASKS"] = "2"
    assert "srun --mpi=pmix" in flashcnn.run(*sweep, status=1).stderr
