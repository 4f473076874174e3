"""The probe against hwloc, on seeded machines of varied shapes and numberings."""

import os
import random
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from xml.etree import ElementTree

import pytest

from harness import CPU, KIB, Root, cli_json

CACHE_TYPES = {"0": "unified", "1": "data", "2": "instruction"}


@dataclass(frozen=True)
class Place:
    """Each part is unique in the machine, as it includes those above it."""
    package: tuple
    node: tuple
    l3: tuple
    l2: tuple
    core: tuple
    thread: int


def make_places(rng):
    """An irregular tree: neighbours may differ in their cores an L2 and threads a core."""
    def children(parent, *counts):
        return [(*parent, index) for index in range(rng.choice(counts))]

    return [Place(package, node, l3, l2, core, thread)
            for package in children((), 1, 2, 3)
            for node in children(package, 1, 1, 2)
            for l3 in children(node, 1, 2)
            for l2 in children(l3, 1, 2, 3)
            for core in children(l2, 1, 1, 2, 4)
            for thread in range(rng.choice((1, 2, 2, 4)))]


def number(places, rng):
    """Gives the online CPUs, by number."""
    order = rng.choice([
        lambda place: 0,                                  # siblings side by side
        lambda place: place.thread,                       # every first thread, then every second
        lambda place: (place.thread, place.core[1:]),     # and the packages in turn
        lambda place: rng.random(),
    ])
    stride, offline = rng.choice((1, 1, 1, 5)), rng.choice((0, 0, 0.2))
    cpus = {index * stride: place for index, place in enumerate(sorted(places, key=order))}
    return {cpu: place for cpu, place in cpus.items() if rng.random() >= offline} or cpus


def group(cpus, part):
    groups = defaultdict(list)
    for cpu, place in cpus.items():
        groups[getattr(place, part)].append(cpu)
    return groups


def write_topology(root, cpus):
    for part, name in ("core", "thread_siblings"), ("package", "core_siblings"):
        for key, members in group(cpus, part).items():
            for cpu in members:
                directory = f"{CPU}/cpu{cpu}/topology"
                root.write_cpus(directory, f"{name}_list", name, members)
                # As on real machines, the ids of cores repeat.
                root.write(f"{directory}/{'core_id' if part == 'core' else 'physical_package_id'}",
                           key[-1])


def write_caches(root, cpus, rng):
    caches = [("core", 1, "Data", (32, 48, 64)), ("core", 1, "Instruction", (32, 64)),
              ("l2", 2, "Unified", (512, 1280, 2048)), ("l3", 3, "Unified", (8192, 36608)),
              ("package", 4, "Unified", (131072,))][:rng.choice((3, 4, 4, 5))]
    rng.shuffle(caches)
    only_maps = rng.random() < 0.3
    for index, (part, level, kind, sizes) in enumerate(caches):
        for members in group(cpus, part).values():
            size, line, ways = rng.choice(sizes), rng.choice((64, 128)), rng.choice((4, 8, 11, 16))
            for cpu in members:
                directory = f"{CPU}/cpu{cpu}/cache/index{index}"
                root.cache(cpu, index, level, kind, f"{size}K", members)
                root.write(f"{directory}/coherency_line_size", line)
                root.write(f"{directory}/ways_of_associativity", ways)
                root.write(f"{directory}/number_of_sets", size * KIB // line // ways)
                root.write(f"{directory}/physical_line_partition", 1)
                if only_maps:
                    root.remove(f"{directory}/shared_cpu_list")


def write_nodes(root, cpus, rng):
    nodes = list(group(cpus, "node").values())
    for node, members in zip(rng.sample(range(2 * len(nodes)), len(nodes)), nodes):
        root.write_cpus(f"sys/devices/system/node/node{node}", "cpulist", "cpumap", members)


def generate(path, seed):
    rng, root = random.Random(seed), Root(path)
    cpus = number(make_places(rng), rng)

    root.write(f"{CPU}/online", ",".join(map(str, cpus)))
    root.write("proc/cpuinfo", "")
    write_topology(root, cpus)
    write_caches(root, cpus, rng)
    if rng.random() < 0.8:
        write_nodes(root, cpus, rng)
    return root, sorted(cpus)


def cpus_of(element):
    words = element.get("cpuset").split(",")
    mask = sum(int(word or "0", 16) << 32 * index for index, word in enumerate(reversed(words)))
    return [cpu for cpu in range(mask.bit_length()) if mask >> cpu & 1]


def ask_hwloc(root):
    """Only its reader of sysfs: the others would ask the real machine."""
    env = {"PATH": os.environ["PATH"], "HWLOC_FSROOT": str(root), "HWLOC_COMPONENTS": "linux,stop"}
    result = subprocess.run(["lstopo-no-graphics", "--no-io", "--of", "xml"], env=env, check=True,
                            capture_output=True)
    assert not result.stderr
    return list(ElementTree.fromstring(result.stdout).iter("object"))


def cache_of(element):
    """In the form of `cachebudget topology --json`."""
    return dict(level=int(element.get("depth")), type=CACHE_TYPES[element.get("cache_type")],
                size=int(element.get("cache_size")), line=int(element.get("cache_linesize")),
                ways=int(element.get("cache_associativity")), cpus=cpus_of(element), guessed=False)


def in_order(caches):
    return sorted(caches, key=lambda cache: (cache["level"], cache["type"], cache["cpus"]))


def check_level(ours, instances):
    if not instances:
        assert ours is None
        return
    assert ours["instances"] == len(instances)
    assert ours["reach"] == sum(cache["size"] for cache in instances)
    assert ours["per_cpu"] == min(cache["size"] // len(cache["cpus"]) for cache in instances)
    assert ours["line"] == max(cache["line"] for cache in instances)
    assert (ours["size"], ours["ways"]) == min((each["size"], each["ways"]) for each in instances)


@pytest.mark.parametrize("seed", range(20))
def test_probe_agrees_with_hwloc(scratch, seed):
    root, online = generate(scratch, seed)
    ours, theirs = cli_json("topology", "--root", root), ask_hwloc(root)
    caches = [cache_of(element) for element in theirs if element.get("type").endswith("Cache")]

    assert ours["online"] == cpus_of(theirs[0]) == online
    for key, kind in ("cores", "Core"), ("packages", "Package"), ("numa_nodes", "NUMANode"):
        assert sorted(ours[key]) == sorted(cpus_of(o) for o in theirs if o.get("type") == kind), key
    assert in_order(ours["caches"]) == in_order(caches)

    # A budget needs no instruction caches, so its probe takes a shorter way.
    budget = cli_json("show", "--root", root)
    for level, key in enumerate(("l1d", "l2", "l3", "l4"), 1):
        check_level(budget[key], [cache for cache in caches
                                  if cache["level"] == level and cache["type"] != "instruction"])
