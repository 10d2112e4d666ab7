"""Real Ray nodes, on loopback only."""

import os
import re
import secrets
import shlex
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from tiny_models import save_tiny_model

import mtgauge
from mtgauge.metrics.semantic.sentence import Semantic
from mtgauge.scoring import ray_executor
from mtgauge.scoring.engine import score_corpus

ray = pytest.importorskip("ray", reason="Ray is not installed; it has no build for Python 3.15")
AUTH_TOKEN = secrets.token_hex()  # Ray reads it once per process.
pytestmark = pytest.mark.filterwarnings("ignore::mtgauge.Notice", "ignore::FutureWarning")


@pytest.fixture(autouse=True)
def _set_auth_token(monkeypatch):
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", AUTH_TOKEN)


def test_local_ray_binds_to_loopback_and_writes_the_same_file(parallel_files, run, monkeypatch):
    seen, execute = set(), ray_executor._execute_on_ray

    def record_nodes(*arguments):
        seen.update(node["NodeManagerAddress"] for node in ray.nodes())
        seen.update(ray._private.worker._global_node.all_processes)
        return execute(*arguments)

    monkeypatch.setattr(ray_executor, "_execute_on_ray", record_nodes)
    command = ["score", *parallel_files(3000), "-m", "lexical", "--segments"]
    assert run(*command, "ray.tsv", "--ray").stdout == run(*command, "local.tsv").stdout
    assert Path("ray.tsv").read_bytes() == Path("local.tsv").read_bytes()
    assert {"127.0.0.1", "raylet"} <= seen
    assert "dashboard" not in seen
    assert not ray.is_initialized()


def test_ray_executor_survives_a_killed_worker_on_two_nodes(parallel_files, tmp_path, monkeypatch):
    parallel_files(1200)
    corpus = mtgauge.TextFiles("hyp.txt", "ref.txt").read()
    metrics, options = "bleu,semantic", {"model": str(save_tiny_model(tmp_path, "bert"))}
    monkeypatch.setattr(Semantic, "batch_characters", 8000)
    expected = score_corpus(corpus, metrics, options)
    killed = []

    def execute_and_kill_worker(metrics, batch, parts):
        for index, result in enumerate(executor(metrics, batch, parts)):
            if index == len(parts) // 2 and not metrics[0].threaded:
                killed.append(
                    max(pid for pid in list_worker_pids() if "torch" in Path(f"/proc/{pid}/maps").read_text())
                )
                os.kill(killed[0], signal.SIGKILL)
            yield result

    def list_worker_pids():
        raylets = [node.all_processes["raylet"][0].process.pid for node in nodes.list_all_nodes()]
        return [
            int(pid) for raylet in raylets for pid in Path(f"/proc/{raylet}/task/{raylet}/children").read_text().split()
        ]

    with ray_executor.restrict_to_loopback():
        size = {"num_cpus": 1, "object_store_memory": 80 << 20, "memory": 4 << 30, "include_dashboard": False}
        nodes = pytest.importorskip("ray.cluster_utils").Cluster(initialize_head=True, head_node_args=size)
        try:
            nodes.add_node(**size)
            with ray_executor.open_ray_executor(nodes.address) as executor:
                assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"] * 2
                results = score_corpus(corpus, metrics, options, executor=execute_and_kill_worker)
        finally:
            nodes.shutdown()
    assert len(killed) == 1
    for name in ("bleu", "semantic"):
        np.testing.assert_array_equal(results.statistics[name], expected.statistics[name])


def test_ray_executor_rejects_an_address_without_a_cluster(parallel_files, run):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        result = run("score", *parallel_files(5), "--ray", f"127.0.0.1:{unused.getsockname()[1]}")
    assert result.exit_code == 2
    assert "Cannot reach a Ray cluster" in result.stderr


# The `ray` command, with its nodes on loopback. Only the command itself is told that several nodes are allowed.
RAY_ON_LOOPBACK = """
import types
from ray.scripts import scripts
from mtgauge.scoring.ray_executor import restrict_to_loopback

scripts.ray_constants = types.SimpleNamespace(**vars(scripts.ray_constants) | {"ENABLE_RAY_CLUSTER": True})
with restrict_to_loopback():
    scripts.main()
"""


def test_documented_cluster_commands_work_with_default_authentication(parallel_files, run, tmp_path):
    page = (Path(__file__).parents[2] / "docs/scale.md").read_text(encoding="utf-8")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        block = re.search(r"^ray get-auth-token.*?(?=^```)", page, re.M | re.S)[0]
        block = block.replace("head-node", "127.0.0.1").replace("6379", str(unused.getsockname()[1]))
    token, *starts, score = (shlex.split(line, comments=True)[1:] for line in block.splitlines())
    environment = {key: value for key, value in os.environ.items() if not key.startswith("RAY_")}
    environment |= {"HOME": str(tmp_path), "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "PYTHONUNBUFFERED": "1"}
    options = {"env": environment, "text": True, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    ray_command, nodes = [sys.executable, "-c", RAY_ON_LOOPBACK], []
    expected = run("score", *parallel_files(50)).stdout
    subprocess.run([*ray_command, *token], check=True, **options)
    try:
        for arguments in starts:
            size = ["--block", "--num-cpus", "1", "--object-store-memory", str(80 << 20)]
            nodes.append(subprocess.Popen([*ray_command, *arguments, *size], **options))
            assert any("Ray runtime started" in line for line in nodes[-1].stdout)
        assert expected in subprocess.run([sys.executable, "-m", "mtgauge", *score], check=True, **options).stdout
        options["env"] = environment | {"HOME": str(tmp_path / "no-token")}
        assert "needs its token" in subprocess.run([sys.executable, "-m", "mtgauge", *score], **options).stdout
    finally:
        for node in reversed(nodes):
            node.terminate()
            node.communicate(timeout=60)


def test_ray_executor_names_a_worker_that_ran_out_of_memory(parallel_files, run, monkeypatch):
    def raise_out_of_memory(_):
        raise ray.exceptions.OutOfMemoryError("killed")

    monkeypatch.setattr(ray, "get", raise_out_of_memory)
    result = run("score", *parallel_files(5), "--ray")
    assert result.exit_code == 2
    assert "ran out of memory" in result.stderr
