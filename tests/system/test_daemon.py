"""The daemon's everyday work, with real clients."""

import json
import os
import random
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from harness import BUILD, CLI, CPU, MIB, MAX_WAIT, PROGRAMS, Root, cli_json, eventually
from raw_client import UNKNOWN_PEER, RawClient, connect, holdings, holdings_without_groups


def run_daemon(daemon, *arguments):
    return subprocess.run(daemon.command(*arguments), capture_output=True, text=True,
                          timeout=MAX_WAIT)


def test_follows_cpusets_and_quotas_of_the_group_and_its_ancestors(daemon, root):
    root.cgroup("/slice/unit")
    watch = daemon.start().watch("/slice/unit")
    first = watch.until(source="daemon", threads=8, quota=None, guesses=[])

    root.cgroup("/slice", quota=2)
    watch.until(threads=2, generation=first["generation"] + 1)
    root.cgroup("/slice/unit", quota="max")
    root.cgroup("/slice", quota=3.5)
    watch.until(threads=3, threads_ceil=4, quota=3.5, generation=first["generation"] + 2)
    root.cgroup("/slice/unit", cpus="0-1")
    watch.until(cpus=[0, 1], cores=1)
    root.cgroup("/slice/unit", cpus="6-7")
    watch.until(cpus=[6, 7])
    root.remove("sys/fs/cgroup/slice/unit/cpuset.cpus.effective")
    root.remove("sys/fs/cgroup/slice/cpu.max")
    watch.until(threads=8, quota=None)


def test_acts_on_events_without_waiting_for_the_check(daemon, root):
    root.cgroup("/a/b")
    client = RawClient(daemon.start(), "/a/b")
    beats = set()
    for quota in range(1, 41):
        root.cgroup("/a", quota=quota)
        client.connection.recv(1)
        assert client.budget().quota_us == quota * 100000
        beats.add(client.header().heartbeat)
    assert len(beats) < 20


def test_each_of_many_random_writes_ends_in_the_right_budget(daemon, root):
    dice = random.Random(4)
    names = ["/d" * depth for depth in range(1, 21)]
    root.cgroup(names[-1])
    client = RawClient(daemon.start(), names[-1])
    quotas, cpusets, checks = {}, {}, 0
    for _ in range(300):
        name = dice.choice(names[:2] + names[-3:])
        if dice.random() < 0.7:
            quotas[name] = dice.randrange(1, 100)
            root.cgroup(name, quota=quotas[name])
        else:
            cpusets[name] = dice.randrange(1, 9)
            root.cgroup(name, cpus=f"0-{cpusets[name] - 1}")
        expected = min(quotas.values(), default=0) * 100000, cpusets[max(cpusets)] if cpusets else 8
        beat = client.header().heartbeat
        eventually(lambda: (client.budget().quota_us, client.budget().cpus) == expected)
        checks += client.header().heartbeat != beat
    assert checks < 30, "the checks found what the events should have"


def test_follows_v1_hierarchies_and_a_rename(daemon, root):
    root.write("proc/self/mountinfo",
               "1 0 0:1 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
               "2 0 0:2 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset")
    root.write("sys/fs/cgroup/cpu/a/cpu.cfs_period_us", 50000)
    root.write("sys/fs/cgroup/cpuset/b/cpuset.effective_cpus", "0-5")
    root.write(f"proc/{os.getpid()}/cgroup", "2:cpuset:/b\n1:cpu,cpuacct:/a\n0::/")
    client = RawClient(daemon.start())
    assert client.budget().threads == 6

    root.write("sys/fs/cgroup/cpu/a/cpu.cfs_quota_us", 100000)
    eventually(lambda: client.budget().threads == 2)
    (root.path / "sys/fs/cgroup/cpuset/b").rename(root.path / "sys/fs/cgroup/cpuset/c")
    eventually(lambda: client.connection.recv(1) == b"")
    root.write(f"proc/{os.getpid()}/cgroup", "2:cpuset:/c\n1:cpu,cpuacct:/a\n0::/")
    assert RawClient(daemon).budget()[2:6] == (2, 2, 2, 6)


def test_follows_cpus_that_go_and_return(daemon, root):
    watch = daemon.start().watch("/")
    whole = watch.until(source="daemon", threads=8)
    root.write(f"{CPU}/online", "0,2,4,6")
    assert watch.until(cpus=[0, 2, 4, 6], cores=4)["l2"]["per_cpu"] == MIB
    root.write(f"{CPU}/online", "0-7")
    watch.until(threads=8, l2=whole["l2"])


def test_a_machine_that_outgrows_its_segments_gets_new_ones(daemon, root):
    watch = daemon.start().watch("/")
    watch.until(source="daemon", threads=8)
    root.machine(packages=4)
    watch.until(source="daemon", threads=16, guesses=[])


def test_a_new_client_gets_limits_whose_event_has_not_been_read(daemon, root):
    root.cgroup("/a", cpus="0-7")
    first = RawClient(daemon.start(), "/a")
    for quota in range(1, 8):
        daemon.process.send_signal(signal.SIGSTOP)
        for i in range(1500):  # more events than the daemon takes at a time
            os.close(os.open(root.path / f"sys/fs/cgroup/{i % 2}", os.O_CREAT | os.O_TRUNC))
        root.cgroup("/a", quota=quota)
        with connect(daemon) as connection:
            daemon.process.send_signal(signal.SIGCONT)
            connection.recv(64)
            assert first.budget().threads == quota


def test_a_new_client_gets_a_cpuset_that_changed_with_no_event(daemon, root):
    root.cgroup("/a", cpus="0")
    os.link(root.path / "sys/fs/cgroup/a/cpuset.cpus.effective", root.path / "alias")
    first = RawClient(daemon.start(), "/a")
    for last in range(1, 8):
        (root.path / "alias").write_text(f"0-{last}\n")
        assert RawClient(daemon).budget().cpus == last + 1
    first.close()


def test_a_limit_caught_half_written_is_not_lifted(daemon, root):
    root.cgroup("/a", quota=2)
    client = RawClient(daemon.start(), "/a")
    limit = root.path / "sys/fs/cgroup/a/cpu.max"
    limit.write_text("")
    assert RawClient(daemon).budget() == client.budget()._replace(threads=2, guesses=0)
    eventually(lambda: client.budget().guesses)


def test_reload_applies_a_good_configuration_and_keeps_it_over_a_bad_one(daemon, root, scratch):
    config = scratch / "conf"
    config.write_text("[budget]\nfill = 60\n")
    root.cgroup("/slice/unit")
    daemon.start("--config", config)
    inside, outside = daemon.watch("/slice/unit"), daemon.watch("/")
    inside.until(source="daemon", fill=60)

    config.write_text("[cache]\nl2 = 2M\n[group a]\ncgroup = /slice\nfill = 50\n")
    daemon.process.send_signal(signal.SIGHUP)
    assert inside.until(fill=50)["l2"]["budget"] == MIB // 2
    assert outside.until(source="daemon", fill=70)["l2"]["size"] == 2 * MIB

    config.write_text("[budget]\nfill = 10\nfull = 1\n")
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: f"{config}:3: unknown key 'full'" in daemon.log())
    assert RawClient(daemon, "/slice/unit").budget().fill == 50


def test_warns_once_of_guessed_sizes(daemon, root):
    root.remove(f"{CPU}/cpu0/cache/index2/size")
    watch = daemon.start().watch("/")
    watch.until(source="daemon", guesses=["sizes"])
    root.write(f"{CPU}/online", "0-3")
    watch.until(threads=4)
    assert daemon.log().count("warning") == daemon.log().count("guessed") == 1


def test_without_cgroups_it_serves_a_flagged_budget(daemon, root):
    root.remove("proc")
    daemon.start()
    budget = eventually(lambda: (shown := cli_json("--ignore-affinity", env=daemon.env))["source"]
                        == "daemon" and shown)
    assert (budget["threads"], budget["guesses"]) == (8, ["limits"])


def test_a_peer_that_it_cannot_place_is_refused(daemon, root):
    assert RawClient(daemon.start()).status == UNKNOWN_PEER
    assert RawClient(daemon, "/missing").status == UNKNOWN_PEER
    assert RawClient(daemon, "/../outside").status == UNKNOWN_PEER


def test_the_affinity_narrows_what_the_daemon_says(daemon, root):
    cpu = min(os.sched_getaffinity(0))
    watch = daemon.start().client("/", "taskset", "-c", cpu, CLI, "watch", "--json")
    watch.until(source="daemon", cpus=[cpu], threads=1, group_threads=8)


def test_a_second_daemon_refuses_and_a_dead_ones_socket_is_replaced(daemon):
    second = run_daemon(daemon.start())
    assert second.returncode == 1 and "already listening" in second.stderr
    daemon.stop(signal.SIGKILL)
    assert daemon.socket.exists()
    assert RawClient(daemon.start(), "/").budget().threads == 8
    daemon.stop()
    assert not daemon.socket.exists()


def test_what_is_not_a_socket_is_left_alone(daemon):
    daemon.socket.write_text("precious")
    assert "something other than a socket" in run_daemon(daemon).stderr
    assert daemon.socket.read_text() == "precious"


@pytest.mark.parametrize("arguments, status, message", [
    (["--root", "/nonexistent"], 1, "/nonexistent: No such file"),
    (["--config", "/nonexistent"], 1, "/nonexistent: No such file"),
    (["--config", "/"], 1, "Is a directory"),
    (["--socket", "/" + "x" * 200], 1, "too long"),
    (["--frobnicate"], 2, "frobnicate"),
    (["stray"], 2, "Too many arguments"),
])
def test_refuses_to_start_on_bad_input(daemon, arguments, status, message):
    result = run_daemon(daemon, *arguments)
    assert result.returncode == status and message in result.stderr


def test_refuses_a_machine_past_the_limit(daemon, root):
    root.write(f"{CPU}/online", "0-8192")
    result = run_daemon(daemon)
    assert result.returncode == 1 and "cpu/online: has a CPU number past 8191" in result.stderr


def test_takes_systemds_socket_and_feeds_its_watchdog(daemon, scratch):
    with (socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener,
          socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notify):
        listener.bind(str(daemon.socket))
        listener.listen()
        notify.bind(str(scratch / "notify"))
        notify.settimeout(MAX_WAIT)
        daemon.process = subprocess.Popen(
            ["sh", "-c", 'LISTEN_PID=$$ exec "$@" 3<&0', "sh", *daemon.command()], stdin=listener,
            env=dict(LISTEN_FDS="1", WATCHDOG_USEC="200000", NOTIFY_SOCKET=scratch / "notify"))
        messages = [notify.recv(64) for _ in range(4)]
        assert b"READY=1" in messages and messages.count(b"WATCHDOG=1") == 3
        assert RawClient(daemon, "/").budget().threads == 8
        daemon.stop()
        assert daemon.socket.exists()


def test_needs_no_privilege(daemon, root, scratch):
    nobody = dict(user=65534, group=65534, extra_groups=[]) if os.getuid() == 0 else {}
    scratch.chmod(0o777)
    program = shutil.copy(BUILD / "cachebudgetd", scratch)
    root.cgroup("/a", quota=2)
    daemon.process = subprocess.Popen([program, *daemon.command()[1:]], **nobody)
    watch = daemon.watch("/a")
    watch.until(source="daemon", threads=2)
    assert daemon.socket.stat().st_mode & 0o777 == 0o666


def test_with_no_clients_it_holds_nothing_and_has_no_timer(daemon, root):
    def timers():
        files = Path(f"/proc/{daemon.process.pid}/fdinfo").iterdir()
        texts = [subprocess.run(["cat", file], capture_output=True).stdout for file in files]
        return [text for text in texts if b"it_value:" in text and b"it_value: (0, 0)" not in text]

    root.cgroup("/a/b", cpus="0-1")
    client = RawClient(daemon.start(), "/a/b")
    client.await_check()
    eventually(timers)
    assert (holdings(daemon)["watches"], holdings(daemon)["segments"]) == (3, 1)
    client.close()
    assert holdings_without_groups(daemon)["watches"] == 0
    eventually(lambda: not timers())


@pytest.mark.parametrize("with_daemon", [True, False])
def test_reading_makes_no_system_calls(daemon, scratch, with_daemon):
    if with_daemon:
        daemon.root = Root(scratch / "bare").machine()
        daemon.start()
    subprocess.run(["strace", "-o", scratch / "trace", PROGRAMS / "busy_reader"], env=daemon.env,
                   check=True)
    _, in_get, in_read, _ = (scratch / "trace").read_text().split("getppid()")
    assert in_read.count("\n") == 1
    assert in_get.count("\n") < 200, "more than a slow run's once-a-second upkeep explains"


def test_show_and_watch_agree_with_the_local_answer(daemon, root):
    root.cgroup("/a", cpus="1-6", quota=2.5)
    local = cli_json("show", "--root", root, "--cgroup", "/a")
    live = daemon.start().watch("/a").until(source="daemon")
    assert json.dumps({**live, "source": "local", "generation": 1}) == json.dumps(local)


@pytest.mark.parametrize("own", ["/", "/container"])
def test_in_a_cgroup_namespace_it_places_peers_through_the_hosts_mount(daemon, root, scratch, own):
    root.write("proc/self/mountinfo",
               "1 0 0:1 / /own/cgroup ro - cgroup2 cgroup2 rw\n"
               "2 0 0:1 /../../.. /sys/fs/cgroup ro - cgroup2 cgroup2 rw")
    root.place("self", own)
    for name, quota in ("/pods", 6), ("/pods/a/x", 2), ("/pods/b/y", 3), ("/system/z", 4):
        root.cgroup(name, quota=quota)
    root.write(f"sys/fs/cgroup/pods/a/x{own}/cgroup.procs", "1")
    procs = root.path / f"sys/fs/cgroup/pods/b/daemon{own}/cgroup.procs"
    procs.parent.mkdir(parents=True)
    (scratch / "conf").write_text("[group a]\ncgroup = /pods/a\nfill = 50\n")
    daemon.start("--config", scratch / "conf",
                 preexec_fn=lambda: procs.write_text(f"0\n{os.getpid()}\n"))

    budgets = [RawClient(daemon, name).budget()
               for name in ("/../../a/x", "/../y", "/../../../system/z", "/", "/../../..")]
    assert [(budget.threads, budget.fill, budget.guesses) for budget in budgets] == [
        (2, 50, 0), (3, 70, 0), (4, 70, 0), (6, 70, 0), (8, 70, 0)]
    assert RawClient(daemon, "/../../../../system/z").status == UNKNOWN_PEER


def test_a_process_whose_main_thread_has_exited_is_placed_by_another(daemon, root):
    root.cgroup("/a", quota=2)
    proc = f"proc/{os.getpid()}"
    for task, name, pages in ("", "/", 0), ("/task/7", "/", 0), ("/task/9", "/a", 5):
        root.write(f"{proc}{task}/cgroup", f"0::{name}")
        root.write(f"{proc}{task}/statm", f"{pages} 0 0 0 0 0 0")
    assert RawClient(daemon.start()).budget().threads == 2


def test_a_group_is_kept_for_the_next_client_and_stays_current(daemon, root):
    def segment_of_a_short_client(quota):
        root.cgroup("/a", quota=quota)
        client = RawClient(daemon, "/a")
        assert client.budget().quota_us == quota * 100000
        inode = os.fstat(client.segment.fileno()).st_ino
        client.close()
        time.sleep(0.01)  # for the daemon to see it leave
        return inode

    daemon.start()
    assert len({segment_of_a_short_client(quota) for quota in range(1, 21)}) < 10


def test_ping_fails_only_if_no_daemon_answers(daemon):
    def ping():
        return subprocess.run(daemon.command("--ping"), capture_output=True, text=True)

    assert ping().returncode == 1 and "No such file" in ping().stderr
    daemon.start()
    eventually(lambda: ping().returncode == 0)
    assert eventually(lambda: "refused" in daemon.log())
    daemon.process.send_signal(signal.SIGSTOP)
    assert ping().returncode == 1 and "timed out" in ping().stderr


def test_check_tells_a_good_configuration_from_a_bad_one_beside_a_running_daemon(daemon, scratch):
    daemon.start()
    for fill, status, message in (60, 0, ""), ("lots", 1, "conf:2: fill: 'lots'"):
        (scratch / "conf").write_text(f"[budget]\nfill = {fill}\n")
        result = run_daemon(daemon, "--check", "--config", scratch / "conf")
        assert result.returncode == status and message in result.stderr


@pytest.mark.parametrize("option", ["--help", "--usage", "--version"])
@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
def test_output_that_is_lost_is_a_failure(option, redirection):
    result = subprocess.run(["sh", "-c", f'"$0" {option} {redirection}', BUILD / "cachebudgetd"],
                            capture_output=True, text=True)
    assert result.returncode == 1 and "cannot write" in result.stderr


def test_closed_standard_streams_do_not_become_its_sockets(daemon):
    daemon.start(preexec_fn=lambda: os.closerange(0, 3))
    assert RawClient(daemon, "/").budget().threads == 8
    assert {os.readlink(f"/proc/{daemon.process.pid}/fd/{fd}") for fd in range(3)} == {"/dev/null"}
