"""The counts that conda-forge's programs start with, under a quota that they cannot see."""

import tempfile
from pathlib import Path

import pytest

from harness import Daemon, Root
from reach_host import pretended_host
from run_harness import ONE_CPU_JOB, RUN, Group, answers, needs_two_cpus, run
from stacks import CONDA

pytestmark = needs_two_cpus
PYTHON = CONDA / "bin/python"


@pytest.fixture
def group():
    """With a quota of one CPU."""
    with tempfile.TemporaryDirectory(prefix="cachebudget-") as directory:
        root = Root(Path(directory) / "root").machine(threads=1).mount_cgroup2()
        daemon = Daemon(root, directory)
        yield Group(daemon, quota=1)
        daemon.close()


def test_llama_starts_with_the_budget_unless_given_a_count(group, model):
    command = [*RUN, CONDA / "bin/llama-completion", "-m", model, "-p", "a", "-n", 1, "--no-warmup"]
    group.output(*command)
    assert "n_threads = 1 " in group.log

    log = run(*command, "-t", 2, **ONE_CPU_JOB).stderr
    assert "n_threads = 2 " in log and "LLAMA_ARG_THREADS" not in log


# Prints the workers of a default session and of one with three threads, and a product's checksum.
ONNX_SESSIONS = """
import os, numpy, onnx.parser, onnxruntime

model = onnx.parser.parse_model('''<ir_version: 8, opset_import: ["": 13]>
    square (float[256, 256] x) => (float[256, 256] y) { y = MatMul(x, x) }''').SerializeToString()
x = (numpy.arange(256 * 256) % 7).astype(numpy.float32).reshape(256, 256)
counts, sessions = [], []
for threads in 0, 3:
    options, before = onnxruntime.SessionOptions(), len(os.listdir('/proc/self/task'))
    options.intra_op_num_threads = threads
    sessions.append(onnxruntime.InferenceSession(model, options))
    counts.append(len(os.listdir('/proc/self/task')) - before)
print([*counts, int(sessions[0].run(None, {'x': x})[0].sum(dtype=numpy.int64))])
"""


def test_onnx_runtime_starts_with_the_budget_unless_given_a_count(group):
    workers, _, checksum = answers(PYTHON, "-c", ONNX_SESSIONS)
    if workers == 0:
        pytest.skip("needs two physical cores")
    assert group.answers(*RUN, PYTHON, "-c", ONNX_SESSIONS) == [0, 2, checksum]
    assert answers("taskset", "-c", 1, *RUN, PYTHON, "-c", ONNX_SESSIONS) == [0, 2, checksum]


def test_torchrun_counts_the_budget_and_still_sets_its_workers_threads():
    """This stops at torchrun's own decisions, before it would listen on a port."""
    code = """
import os
from torch.distributed.run import config_from_args, determine_local_world_size, parse_args
config_from_args(parse_args(['--nproc-per-node', '2', 'train.py']))
print([determine_local_world_size('cpu'), int(os.environ['OMP_NUM_THREADS'])])
"""
    with pretended_host(quota=3) as host:
        assert host.run(PYTHON, "-c", code).startswith("[3, 1]\n")
