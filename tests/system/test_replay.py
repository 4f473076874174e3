"""`cachebudget capture`, and --root on what it saved."""

import json
import os
import re
import shutil
import socket

import pytest

import cgroup_v1
from harness import CLI, CPU, KIB, PROJECT, Root, cli, cli_json

SECRET = "wombat"


def answers(*arguments, live=False):
    """All that the commands print, less where they read it, and less a live machine's waste."""
    varying = "^source .*\n" + ('|^waste (?s:.*)|"waste": .*' if live else "")
    return [re.sub(varying, "", cli(command, *arguments, *form).stdout, flags=re.M)
            for command in ("show", "topology", "explain") for form in ((), ("--json",))]


def numbers(*arguments):
    """The same without the cgroups' names."""
    explanation = cli_json("explain", *arguments)
    for step in explanation["cpuset_files"]:
        step["file"] = os.path.basename(step["file"])
    explanation["quota_file"] = os.path.basename(explanation["quota_file"] or "")
    for partition in explanation["caps"]["resctrl"]:
        del partition["file"]
    for finding in "throttled", "oversubscribed":
        explanation["waste"].pop(finding, None)
    for key in "cpuset_cgroup", "quota_cgroup", "limits_guessed_because", "processes":
        del explanation[key]
    return explanation, cli_json("topology", *arguments)


def save(directory, *arguments):
    assert cli("capture", directory, *arguments).stderr == ""
    return directory


def everything_in(directory):
    return "\n".join(f"{path.relative_to(directory)}\n{path.read_text() if path.is_file() else ''}"
                     for path in directory.rglob("*"))


def check_replay(scratch, *arguments):
    """Returns the capture that has anonymized names."""
    plain, live = save(scratch / "plain", "--keep-names", *arguments), not arguments
    assert answers("--root", plain, live=live) == answers(*arguments, live=live)
    assert numbers("--root", save(scratch / "anonymized", *arguments)) == numbers(*arguments)
    assert SECRET not in everything_in(scratch / "anonymized")
    return scratch / "anonymized"


def test_this_machine(scratch):
    saved = check_replay(scratch)
    assert {path.name for path in (saved / "proc").rglob("*")} <= {
        "self", "cgroup", "mountinfo", "status", "cpuinfo"}
    assert not re.search(rf"\b{re.escape(socket.gethostname())}\b", everything_in(saved))


def test_the_affinity_goes_along(scratch):
    cpu = max(os.sched_getaffinity(0))
    cli("capture", scratch / "saved", preexec_fn=lambda: os.sched_setaffinity(0, {cpu}))
    assert cli_json("show", "--root", scratch / "saved")["cpus"] == [cpu]


def test_real_machines(capture, capture_name, scratch):
    check_replay(scratch, "--root", capture(capture_name))


@pytest.mark.parametrize("subject", [(), ("--ignore-affinity",), ("--pid", 77),
                                     ("--cgroup", f"/system.slice/{SECRET} a")], ids=str)
def test_a_job_with_much_to_hide(root, scratch, subject):
    job = f"/system.slice/{SECRET} a"
    root.write("proc/self/mountinfo", f"20 1 8:1 / /home/{SECRET} rw - nfs {SECRET}:/ rw\n"
               f"30 24 0:26 / /sys/fs/cgroup rw - cgroup2 {SECRET} rw\n"
               f"31 24 0:26 /{SECRET} /mnt/{SECRET} rw - cgroup2 none rw")
    root.cgroup(job, cpus="1-6", quota=4.5)
    root.write(f"sys/fs/cgroup{job}/cpuset.cpus", "1-6")
    root.cgroup(f"{job}/{SECRET}.example.org", cpus="1-6", quota="max")
    root.cgroup(f"/{SECRET}-neighbour", quota=1)
    root.write("proc/self/cgroup", f"4:memory:/{SECRET}\n0::{job}/{SECRET}.example.org")
    root.write("proc/self/status", f"Name:\t{SECRET}\nUid:\t1234\nCpus_allowed_list:\t0-4")
    root.place(77, f"/{SECRET}-neighbour")
    root.write("etc/hostname", SECRET)
    root.write("etc/cachebudget.conf",
               f"# {SECRET}\n[cache]\nl1d = 1536 B\n[group other]\ncgroup = /{SECRET}-other\n"
               f"[group {SECRET}]\nfill = 40\ncgroup = '{job}'\n"
               "[budget]\nfill = 60\n[cache]\n\nl3 = 12M\nl2 = 1.25 MiB")

    saved = everything_in(check_replay(scratch, "--root", root, *subject))
    assert "1234" not in saved and "nfs" not in saved and "mnt" not in saved


@pytest.mark.parametrize("subject", [(), ("--cgroup", f"/{SECRET}/step")], ids=str)
def test_cgroup_v1(root, scratch, subject):
    cgroup_v1.mount(root)
    cgroup_v1.cpuset(root, f"/{SECRET}", "2-5")
    cgroup_v1.quota(root, f"/{SECRET}/step", 2.5)
    root.write("proc/self/cgroup", f"3:cpuset:/{SECRET}\n2:cpu,cpuacct:/{SECRET}/step\n0::/")
    saved = check_replay(scratch, "--root", root, *subject)
    assert cli_json("show", "--root", saved)["threads"] == 2


def test_an_odd_mount_of_a_subtree(root, scratch):
    root.write("proc/self/mountinfo",
               f"30 24 0:26 /{SECRET} /srv/{SECRET}\\040x rw - cgroup none rw,cpuset,noprefix")
    root.write(f"srv/{SECRET} x/job/cpus", "3-4")
    root.write("proc/self/cgroup", f"1:cpuset:/{SECRET}/job")
    assert cli_json("show", "--root", check_replay(scratch, "--root", root))["cpus"] == [3, 4]


@pytest.mark.parametrize("cgroup", ["/gone", "/../outside"])
def test_guessed_limits_stay_guessed(root, scratch, cgroup):
    root.place("self", cgroup)
    saved = check_replay(scratch, "--root", root)
    assert cli_json("show", "--root", saved)["guesses"] == ["limits"]


def test_an_affinity_outside_the_online_cpus(root, scratch):
    root.write(f"{CPU}/online", "0-1")
    root.write("proc/self/status", "Cpus_allowed_list:\t6-7")
    budget = cli_json("show", "--root", check_replay(scratch, "--root", root))
    assert (budget["cpus"], budget["l2"]["guessed"]) == ([6, 7], False)


@pytest.mark.parametrize("line, local", [("cpu family\t: 6", 128), ("Features\t: fp asimd", 32),
                                         ("Features\t: asimd asimddp", 128), ("isa\t: rv64", 16)])
def test_cpuinfo_keeps_only_the_architecture(scratch, line, local):
    root = Root(scratch / "root")
    root.write("proc/cpuinfo", f"{line} {SECRET}\nSerial\t: {SECRET}")
    assert cli_json("show", "--root", check_replay(scratch, "--root", root))["local"] == local * KIB


def test_another_configuration_becomes_the_default(root, scratch):
    cli("capture", scratch / "saved", "--root", root, "--config=/dev/stdin",
        input="[budget]\nfill = 33")
    assert cli_json("show", "--root", scratch / "saved")["fill"] == 33


def test_writes_only_into_a_new_or_empty_directory(root, scratch):
    (scratch / "empty").mkdir()
    before = everything_in(save(scratch / "empty", "--root", root))
    assert "is not empty" in cli("capture", scratch / "empty", status=1).stderr
    assert everything_in(scratch / "empty") == before

    (scratch / "file").write_text("mine")
    assert "Not a directory" in cli("capture", scratch / "file", status=1).stderr
    assert "No such file" in cli("capture", scratch / "a/b", status=1).stderr
    cli("capture", scratch / "new", "--root", root, "--cgroup=/unknown", status=1)
    assert not (scratch / "new").exists()


def test_stays_inside_the_directory(root, scratch):
    root.write("proc/self/mountinfo", "30 24 0:26 / /../beside rw - cgroup2 none rw")
    root.place("self", "/")
    Root(scratch / "beside").write("cpu.max", "max")
    (scratch / "deep").mkdir()
    assert "outside" in cli("capture", scratch / "deep/saved", "--root", root, status=1).stderr
    assert os.listdir(scratch / "deep") == ["saved"]


def test_warns_when_the_daemon_knows_better(root, daemon, scratch):
    root.cgroup("/pod", quota=1.37)
    daemon.start()
    text = daemon.output("/pod", "sh", "-c", 'exec "$0" capture "$1/$$" 2>&1', CLI, scratch,
                         until="daemon")
    assert "the daemon reads files that are hidden from here" in text.splitlines()[0]


@pytest.mark.parametrize("arguments", [[], [""], ["a", "b"], ["a", "--json"], ["a", "--cpus=0"]])
def test_wrong_usage(scratch, arguments):
    cli("capture", *arguments, status=2, cwd=scratch)
    assert not os.listdir(scratch)


def is_part_of(old, new):
    if isinstance(old, dict):
        return all(key in new and is_part_of(old[key], new[key]) for key in old)
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_part_of, old, new))
    return old == new


@pytest.mark.parametrize("version", [1, 2])
def test_a_capture_and_configuration_of_an_earlier_release_give_its_answers(scratch, version):
    shutil.unpack_archive(PROJECT / f"tests/abi/version-{version}/capture.tar.xz", scratch)
    for command in "explain", "topology":
        recorded = json.loads((scratch / f"{command}.json").read_text())
        assert is_part_of(recorded, cli_json(command, "--root=root", cwd=scratch))
