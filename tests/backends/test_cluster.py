"""A real Dask scheduler and worker processes, all on 127.0.0.1."""

import os
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import distributed
import pytest

from harness.backends import cluster as module
from harness.backends import open_backend
from harness.backends.cluster import ClusterBackend, cut_into_shards
from harness.base.errors import BadInput, InfrastructureError
from harness.base.generation import RuntimeOptions
from harness.weights import ModelSpec
from tests.backends.llama.arithmetic.builds import NATIVE
from tests.backends.llama.tiny import write_tiny
from tests.support.asking import ask
from tests.support.commands import read_json, read_lines, write_suite
from tests.support.servers import QUIET, free_port

pytestmark = pytest.mark.slow

CASES = [
    {"id": f"c{n}", "input": f"{n} + {n}", "expected": {"total": 2 * n, "even": True}}
    for n in range(12)
]
SETTINGS = "[settings]\ncontext = 256\nmax_tokens = 6\ntemperature = 0.8"


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        self.address = f"tcp://127.0.0.1:{free_port()}"
        private = ("--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        self.scheduler = self.start("scheduler", "--host", self.address, *private)
        self.client = distributed.Client(self.address, timeout=120, set_as_default=False)

    def start(self, *arguments, cwd=None, **variables):
        command = [sys.executable, "-m", "dask", *arguments]
        with (self.folder / f"{len(self.processes)}.log").open("wb") as log:
            environment = os.environ | QUIET | variables
            process = subprocess.Popen(command, cwd=cwd, env=environment, stderr=log)
        self.processes.append(process)
        return process

    def add_workers(self, *files, **variables):
        """For each file, a worker that has it as model.gguf in its working folder."""
        workers, count = [], len(self.client.nthreads()) + len(files)
        for file in files:
            home = self.folder / f"worker-{len(self.processes)}"
            home.mkdir()
            (home / "model.gguf").symlink_to(file)
            options = ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
            options += ["--dashboard-address", "127.0.0.1:0", "--local-directory", home]
            workers.append(self.start("worker", self.address, *options, cwd=home, **variables))
        self.client.wait_for_workers(count, timeout=120)
        return workers

    def backend(self):
        opener = partial(open_backend, ModelSpec.parse("model.gguf"), RuntimeOptions(threads=1))
        return closing(ClusterBackend(self.address, opener))

    def close(self):
        self.client.close()
        for process in self.processes:
            process.kill()
            process.wait()


@pytest.fixture
def cluster(tmp_path):
    with closing(Cluster(tmp_path)) as cluster:
        yield cluster


def generations(folder):
    records = read_lines(f"{folder}/records.jsonl")
    assert sorted(record["case"] for record in records) == sorted(case["id"] for case in CASES)
    keys = ("text", "tokens", "logprobs", "finish")
    return {record["case"]: [record["generation"][key] for key in keys] for record in records}


def test_two_workers_give_the_generations_of_one_process_also_when_one_is_killed(
    harness, cluster, gguf, monkeypatch
):
    command = ("run", write_suite("suite", CASES, toml=SETTINGS), "--threads", 1)
    harness(*command, "-m", gguf("Q8_0"), "--out", "alone")
    processes = {p.pid: p for p in cluster.add_workers(gguf("Q8_0"), gguf("Q8_0"))}
    command += ("-m", "model.gguf", "--cluster", cluster.address)

    harness(*command, "--out", "shared")
    assert generations("shared") == generations("alone")
    workers = [record["generation"]["worker"] for record in read_lines("shared/records.jsonl")]
    assert {worker["number"] for worker in workers} == {"1", "2"}
    assert all(worker["machine"] and worker["python"] for worker in workers)
    assert "127.0.0.1" not in Path("shared/records.jsonl").read_text(encoding="utf-8")
    assert read_json("shared/run.json")["preflight"]["execution"]["workers"] == 2

    pids = cluster.client.run(os.getpid)

    def kill_a_worker(bar, at):
        if at.done == 1:
            tasks = cluster.client.processing()
            processes[pids[next(worker for worker in tasks if tasks[worker])]].kill()

    monkeypatch.setattr("harness.cli.progress.ProgressBar.__call__", kill_a_worker)
    harness(*command, "--out", "broken")
    assert len(cluster.client.nthreads()) == 1
    assert generations("broken") == generations("alone")
    harness("verify", "shared", "broken")


def test_workers_with_different_kernels_share_a_portable_run(harness, cluster, tmp_path):
    tiny = write_tiny(tmp_path / "tiny.gguf")
    command = ("run", write_suite("suite", CASES, toml=SETTINGS), "--threads", 1)
    harness(*command, "-m", tiny, "--out", "alone")
    cluster.add_workers(tiny)
    cluster.add_workers(tiny, HARNESS_KERNEL="plain")
    harness(*command, "-m", "model.gguf", "--cluster", cluster.address, "--out", "mixed")
    assert generations("mixed") == generations("alone")
    workers = [record["generation"]["worker"] for record in read_lines("mixed/records.jsonl")]
    assert {worker["kernel"] for worker in workers} == {"plain", NATIVE[-1]}


def test_a_worker_with_other_weights_is_refused_whenever_it_joins(cluster, gguf):
    [first] = cluster.add_workers(gguf("Q8_0"))
    with cluster.backend() as backend:
        assert backend.measure(ask("a a")).tokens == backend.measure(ask("a")).tokens + 1
        with pytest.raises(BadInput, match="thinking"):
            backend.measure(ask("a", thinking=True))
        backend.prepare([ask("Hi")])
        cluster.add_workers(gguf("Q4_0"))
        with pytest.raises(BadInput, match=r"is refused.*weights \(sha256:"):
            cluster.backend()
        first.kill()
        with pytest.raises(InfrastructureError, match=r"joined during the run.*weights"):
            next(backend.generate([ask("Hi")]))


def test_losing_every_worker_or_the_scheduler_stops_the_run(cluster, gguf, monkeypatch):
    monkeypatch.setattr(module, "EMPTY_SECONDS", 0.5)
    [worker] = cluster.add_workers(gguf("Q8_0"))
    missing = partial(open_backend, ModelSpec.parse("absent.gguf"), RuntimeOptions())
    with pytest.raises(BadInput, match=r"On the worker tcp://.*absent\.gguf"):
        ClusterBackend(cluster.address, missing)
    with cluster.backend() as backend:
        worker.kill()
        with pytest.raises(InfrastructureError, match="no workers"):
            next(backend.generate([ask("Hi")]))
        cluster.scheduler.kill()
        cluster.scheduler.wait()
        with pytest.raises(InfrastructureError, match="scheduler was lost"):
            backend.measure(ask("Hi"))


def test_an_address_without_a_scheduler_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(module, "CONNECT_SECONDS", 0.5)
    with pytest.raises(InfrastructureError, match="No Dask scheduler answers"):
        ClusterBackend(f"tcp://127.0.0.1:{free_port()}", print)
    for address in (" ", "nonsense://127.0.0.1:1"):
        with pytest.raises(BadInput, match="tcp://"):
            ClusterBackend(address, print)


def test_shards_keep_shared_prefixes_together():
    texts = [f"{topic * 20} {n}" for n in range(3) for topic in "abcd"]
    shards = cut_into_shards(list(enumerate(map(ask, texts))), most=4)
    assert [[n for n, _ in shard] for shard in shards] == [[k, k + 4, k + 8] for k in range(4)]
