"""Runs each line of its input as Python, and prints each result as JSON."""

import ctypes
import json
import multiprocessing
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

from activity import busy_threads
from harness import Root

steps = {}
thread = ThreadPoolExecutor(1)
child = None


def join_group():
    Root(os.environ["TEST_ROOT"]).place(os.getpid(), "/job")


def load(name, **settings):
    import workloads
    steps[name] = getattr(workloads, name)(**settings)


def set_blas_threads(count):
    import threadpoolctl
    threadpoolctl.threadpool_limits(count, "blas")


def native(path):
    return ctypes.CDLL(path, os.RTLD_LOCAL)


def busy(name):
    steps[name]()  # teams shrink at their next start
    return busy_threads(lambda: [steps[name]() for _ in range(2)])


def busy_on_thread(name):
    return thread.submit(busy, name).result()


def start_child(method):
    global child
    child = multiprocessing.get_context(method).Pool(1, join_group)


def set_affinity(cpus):
    for task in os.listdir("/proc/self/task"):
        os.sched_setaffinity(int(task), cpus)


class Checker:
    """Repeats steps on several threads, comparing each result with the first."""

    def __init__(self, name, count):
        import workloads
        self.steps = [steps[name], *(getattr(workloads, name)() for _ in range(count - 1))]
        self.expected = self.steps[0]()

    def start(self):
        self.stopping = threading.Event()
        self.runs = [ThreadPoolExecutor(1).submit(self.repeat, step) for step in self.steps]

    def repeat(self, step):
        from numpy.testing import assert_allclose
        rounding = 1e-9 if self.expected.itemsize == 8 else 1e-4
        while True:
            assert_allclose(step(), self.expected, rtol=0,
                            atol=rounding * abs(self.expected).max())
            if self.stopping.is_set():
                return

    def has_failed(self):
        return any(run.done() for run in self.runs)

    def stop(self):
        self.stopping.set()
        for run in self.runs:
            run.result()


if __name__ == "__main__":
    join_group()
    if "PRELOADED_OPENMP" in os.environ:
        native(os.environ["PRELOADED_OPENMP"])
    for line in sys.stdin:
        try:
            code = compile(line, "test", "eval")
        except SyntaxError:
            code = compile(line, "test", "exec")
        print(json.dumps(eval(code)), flush=True)
    os._exit(0)  # the test has gone, and would never stop a checker
