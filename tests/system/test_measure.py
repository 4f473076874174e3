"""`cachebudget measure`, on simulated caches, and on this machine's, which takes five seconds."""

import json
import os
import pty
import re
import subprocess

import pytest

from harness import BUILD, CPU, MAX_WAIT, Root, cli, cli_json

SIMULATED = BUILD / "tests/tool/simulated"  # tests/tool/simulated_timer.c has its sizes


def test_on_this_machine_the_curve_leaves_l1d():
    """Other work can only lengthen a time, and the small sizes keep their best of thousands."""
    sizes, times = zip(*((point["size"], point["ns"]) for point in cli_json("measure")["curve"]))
    assert list(sizes) == sorted(set(sizes)) and 0 < 1.5 * min(times[:8]) < times[-1]


def simulate(scratch, l1d="24K", **env):
    root = Root(scratch / "root").machine(1, 1, 1, 1, sizes=(l1d, "256K", "1024K"))
    return json.loads(subprocess.check_output([SIMULATED, "measure", "--json", "--root", root.path],
                                              env=env, timeout=MAX_WAIT))


def test_on_a_quiet_machine_it_is_sure(scratch):
    result = simulate(scratch)
    assert [(result[level]["verdict"], result[level]["measured"]) for level in ("l1d", "l2", "l3")
            ] == [("agrees", 24 << 10), ("agrees", 256 << 10), ("no_step", None)]
    assert result["config"] == ""


def test_on_a_terminal_it_corrects_a_wrong_and_a_guessed_size(scratch):
    root = Root(scratch / "root").machine(1, 1, 1, 1, sizes=("2K", None, None))
    root.remove(f"{CPU}/cpu0/cache/index3")
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as progress:
        text = subprocess.run([SIMULATED, "measure", "--root", root.path], stdout=subprocess.PIPE,
                              stderr=terminal, text=True, check=True, timeout=MAX_WAIT).stdout
        os.close(terminal)
        assert re.match(rb"(\rMeasuring: \d+%)+\r +\r$", progress.read(4096))
    assert "█" in text and re.search(r"^ reported +\^L1d +\^L2$", text, re.M)
    assert max(map(len, text.splitlines())) <= 100

    assert re.search(r"^L1d +2 KiB +24 KiB .* differs$", text, re.M)
    root.write("etc/cachebudget.conf", text[text.index("[cache]"):])
    shown = cli_json("show", "--root", root)
    assert (shown["l1d"]["size"], shown["l2"]["size"]) == (24 << 10, 256 << 10)
    assert not shown["l2"]["guessed"]


@pytest.mark.parametrize("stopped_at_ms", ["1", "1200"])
def test_with_no_time_on_the_cpu_it_corrects_nothing(scratch, stopped_at_ms):
    result = simulate(scratch, l1d="2K", STOPPED_AT_MS=stopped_at_ms)
    assert result["l1d"]["verdict"] in ("noisy", "no_step") and result["config"] == ""


def test_a_cpu_that_is_not_online_is_named():
    assert "8191" in cli("measure", "--cpus=8191", status=1).stderr
