"""`cachebudget topology`: its layers, and the text of its tree."""

from harness import CPU, Root, cli, cli_json, cpu_list


def text(root, *arguments):
    return cli("topology", "--root", root, *arguments).stdout.splitlines()


def test_identical_parts_fold_and_list_their_cpus_once(root):
    assert text(root) == [
        "2 packages × 2 cores × 2 threads",
        "",
        "machine                                                       CPUs 0-7",
        "└─ 2 × package, node, L3 16 MiB",
        "   └─ 2 × core (2 threads), L2 1 MiB, L1d 32 KiB, L1i 32 KiB",
    ]


def test_an_irregular_machine(root):
    root.write(f"{CPU}/online", "0-6")
    assert text(root) == [
        "2 packages × 2 cores × 2 threads at most (not uniform: 7 CPUs)",
        "",
        "machine                                                       CPUs 0-6",
        "├─ package, node, L3 16 MiB                                   CPUs 0-3",
        "│  └─ 2 × core (2 threads), L2 1 MiB, L1d 32 KiB, L1i 32 KiB",
        "└─ package, node, L3 16 MiB                                   CPUs 4-6",
        "   ├─ core (2 threads), L2 1 MiB, L1d 32 KiB, L1i 32 KiB      CPUs 4-5",
        "   └─ core, L2 1 MiB, L1d 32 KiB, L1i 32 KiB                  CPU 6",
    ]


def test_a_long_list_is_cut(scratch):
    root = Root(scratch).machine(packages=1, cores=20)
    assert text(root, "--cpus", cpu_list(range(0, 40, 2)))[0] == (
        "CPUs 0,2,4,6,8,10,12,14,16,18,20,22,24,26,28,...: 1 package × 20 cores × 1 thread")


def test_layers_are_those_of_the_selected_cpus(root):
    topology = cli_json("topology", "--root", root, "--cpus", "0-2")
    assert topology.items() >= dict(
        online=list(range(8)), cpus=[0, 1, 2], summary="1 package × 2 cores × 2 threads",
        layers=[dict(type="package", count=1, ratio=1), dict(type="core", count=2, ratio=2),
                dict(type="thread", count=3, ratio=2)],
        equivalent=dict(package="package", die="package", node="package", l3="package",
                        llc="package", l2="core", l1="core", core="core", thread="thread"),
        uniform=False, last_level_cache="l3").items()


def test_zen1_summary(capture):
    assert text(capture("x86-zen1-epyc"))[0] == "2 packages × 4 nodes × 2 L3 × 3 cores × 2 threads"


def test_the_cpu_column_is_straight(capture, capture_name):
    tree = text(capture(capture_name))[2:]
    column = tree[0].index("  CPU")
    for line in tree:
        assert line.find("  CPU") == column or len(line) <= column, line
