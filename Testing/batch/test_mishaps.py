"""Real processes that hang, are killed, run out of disk, or share one folder."""

import json
import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from colonkit import CancelledError, Observer, run_batch
from colonkit.batch.isolation import call_in_child, stop_children
from Testing.batch.driving import COLONKIT, Stall, has_ended, put, started, statuses, summary, until


def test_a_scan_that_hangs_is_stopped(tmp_path):
    others = set(psutil.Process().children())
    with Stall(tmp_path / "in/a.nii.gz"):
        (hung,) = run_batch(tmp_path / "in", tmp_path / "out", timeout_s=1.5).outcomes
    assert (hung.status, hung.message) == ("failed", "It was stopped after 1.5 seconds; --timeout allows more.")
    assert set(psutil.Process().children()) <= others


def test_a_worker_killed_for_memory_costs_only_its_scan_which_a_rerun_does(tmp_path, scan_bytes):
    put(tmp_path / "in/b.nii.gz", scan_bytes)
    with Stall(tmp_path / "in/a.nii.gz") as stall, ThreadPoolExecutor() as beside:
        running = beside.submit(run_batch, tmp_path / "in", tmp_path / "out", jobs=1)
        stall.reader().kill()
        assert "memory" in running.result().outcomes[0].message
        assert statuses(tmp_path / "out") == {"a": "failed", "b": "done"}
        stall.mend(scan_bytes)
    rerun = run_batch(tmp_path / "in", tmp_path / "out")
    assert [(outcome.status, outcome.is_reused) for outcome in rerun.outcomes] == [("done", False), ("done", True)]


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill-9"])
def test_a_stopped_batch_leaves_no_process_and_resumes(tmp_path, scan_bytes, blow):
    put(tmp_path / "in/a.nii.gz", scan_bytes)
    command = [*COLONKIT, "batch", tmp_path / "in", "-o", tmp_path / "out", "--jobs", 1]
    with Stall(tmp_path / "in/b.nii.gz") as stall, started(*command) as batch:
        child = stall.reader()
        batch.send_signal(blow)
        assert batch.wait(60) == (130 if blow == signal.SIGINT else -9)
        until(lambda: has_ended(child))
        stall.mend(scan_bytes)
    if blow == signal.SIGINT:
        assert statuses(tmp_path / "out") == {"a": "done", "b": "pending"}
    rerun = run_batch(tmp_path / "in", tmp_path / "out")
    assert [(outcome.status, outcome.is_reused) for outcome in rerun.outcomes] == [("done", True), ("done", False)]


def test_a_stopped_batch_counts_what_had_finished_unheard(tmp_path, scan_bytes):
    class SlowToListen(Observer):
        def frame(self, _outcome):
            until(lambda: list(tmp_path.glob("out/b-*/case.json")))
            raise CancelledError

    put(tmp_path / "in/a.nii.gz")
    put(tmp_path / "in/b.nii.gz", scan_bytes)
    with pytest.raises(CancelledError):
        run_batch(tmp_path / "in", tmp_path / "out", jobs=1, observer=SlowToListen())
    assert statuses(tmp_path / "out") == {"a": "refused", "b": "done"}


def test_a_full_disk_leaves_no_half_result(tmp_path, scan_bytes):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    put(tmp_path / "in/a.nii.gz", scan_bytes)
    command = [*COLONKIT, "batch", tmp_path / "in", "-o", tmp_path / "out"]
    full = subprocess.run(command, preexec_fn=fill_disk, capture_output=True, text=True)
    assert full.returncode == 1
    assert "could not be read or written" in full.stderr
    (folder,) = (tmp_path / "out").glob("a-*")
    assert not list(folder.iterdir())
    put(folder / ".partial-of-a-killed-run/colon.png")
    assert not run_batch(tmp_path / "in", tmp_path / "out").failures
    assert not list(folder.glob(".partial*"))


def test_shards_share_a_folder_and_a_plain_run_gathers_them(tmp_path, scan_bytes):
    for name in "abcde":
        put(tmp_path / f"in/{name}.nii.gz", scan_bytes if name in "ab" else b"no scan")
    command = [*COLONKIT, "batch", tmp_path / "in", "-o", tmp_path / "out", "--jobs", 1, "--shard"]
    with started(*command, "1/2") as first, started(*command, "2/2") as second:
        assert (first.wait(120), second.wait(120)) == (1, 1)
    assert not (tmp_path / "out/summary.csv").exists()
    assert all(outcome.is_reused for outcome in run_batch(tmp_path / "in", tmp_path / "out").outcomes)
    assert list(statuses(tmp_path / "out").values()) == ["done"] * 2 + ["refused"] * 3
    for indices in ((0, 1, 2), (1, 2, 3)):
        shards = (run_batch(tmp_path / "in", tmp_path / "out", shard=(index, 3)) for index in indices)
        assert sorted(outcome.case.key[0] for shard in shards for outcome in shard.outcomes) == list("abcde")


def test_a_job_computes_on_one_thread_whatever_the_environment_says(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    pools = call_in_child("builtins:eval", "__import__('numpy') and __import__('threadpoolctl').threadpool_info()", 60)
    stop_children()
    assert {pool["num_threads"] for pool in pools} == {1}


def test_a_dask_cluster_finishes_the_batch_though_a_worker_is_killed(tmp_path, scan_bytes):
    dask, address_file = [sys.executable, "-m", "dask"], tmp_path / "scheduler.json"
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file"]
    put(tmp_path / "in/b.nii.gz", scan_bytes)
    put(tmp_path / "in/c.nii.gz")
    with ExitStack() as stack:
        stall = stack.enter_context(Stall(tmp_path / "in/a.nii.gz"))
        stack.enter_context(started(*dask, "scheduler", *loopback, address_file, "--port", 0))
        until(lambda: address_file.exists() and address_file.read_text().rstrip().endswith("}"))
        single = ["--nthreads", 1, "--no-nanny", "--local-directory", tmp_path]
        workers = [stack.enter_context(started(*dask, "worker", *loopback, address_file, *single)) for _ in range(2)]
        address = json.loads(address_file.read_text())["address"]
        command = [*COLONKIT, "batch", tmp_path / "in", "-o", tmp_path / "out", "--scheduler", address]
        batch = stack.enter_context(started(*command))

        child = stall.reader()
        victim, survivor = sorted(workers, key=lambda worker: worker.pid != child.ppid())
        assert victim.pid == child.ppid()
        stall.mend(scan_bytes)
        victim.kill()
        assert batch.wait(120) == 1
        assert has_ended(child)
        assert not psutil.Process(survivor.pid).children()
    assert statuses(tmp_path / "out") == {"a": "done", "b": "done", "c": "refused"}
    first, second, _ = summary(tmp_path / "out")
    assert first["colon_volume_ml"] == second["colon_volume_ml"] != ""
