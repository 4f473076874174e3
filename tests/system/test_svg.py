"""`cachebudget topology --svg`."""

import itertools
import re
from xml.etree import ElementTree

import pytest

from harness import CPU, PROJECT, Root, cli, cli_json, cpu_list

SVG = "{http://www.w3.org/2000/svg}"
LETTER_WIDTH = 7


def picture(root, *arguments):
    return ElementTree.fromstring(cli("topology", "--svg", "--root", root, *arguments).stdout)


def of_class(element, tag, name):
    return [found for found in element.iter(SVG + tag) if name in found.get("class").split()]


def corners(rect, left=0, top=0):
    x, y, width, height = (int(rect.get(key)) for key in ("x", "y", "width", "height"))
    return left + x, top + y, left + x + width, top + y + height


def check_fit(boxes, outer):
    for box in boxes:
        assert outer[0] <= box[0] < box[2] <= outer[2] and outer[1] <= box[1] < box[3] <= outer[3]
    for a, b in itertools.combinations(boxes, 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1], (a, b)


def check_legible(root):
    """Every CPU is there once, the right ones are marked, and nothing overlaps or spills."""
    online = cli_json("topology", "--root", root)["online"]
    ours = online[::3]
    svg = picture(root, "--cpus", cpu_list(ours))
    width, height = int(svg.get("width")), int(svg.get("height"))

    assert sorted(int(text.text) for text in of_class(svg, "text", "number")) == online
    assert sorted(int(text.text) for text in of_class(svg, "text", "ours")) == ours
    assert width <= 900 and height <= 2 * 900
    frames = []
    for package in svg.iter(SVG + "g"):
        frame = of_class(package, "rect", "package")[0]
        frames.append(corners(frame, *map(int, re.findall(r"\d+", package.get("transform")))))
        bars = list(map(corners, of_class(package, "rect", "cache")))
        check_fit(bars + list(map(corners, of_class(package, "rect", "cpu"))), corners(frame))
        for bar, label in zip(bars, of_class(package, "text", "size"), strict=True):
            assert len(label.text) * LETTER_WIDTH <= bar[2] - bar[0]
    check_fit(frames, (0, 0, width, height))


@pytest.mark.parametrize("shape", [(1, 1, 1, 1), (1, 1, 2, 1), (2, 8, 3, 2), (1, 1, 128, 1),
                                   (2, 8, 8, 2), (2, 2, 8, 8)], ids=str)
def test_made_up_machines(scratch, shape):
    check_legible(Root(scratch).machine(*shape))


def test_real_machines(capture, capture_name):
    check_legible(capture(capture_name))


def test_shares_are_drawn_to_scale(root):
    svg = picture(root, "--cpus=0-2")
    first, second = svg.iter(SVG + "g")
    l3, share = (int(of_class(first, "rect", name)[0].get("width")) for name in ("cache", "share"))
    assert share == l3 * 3 // 4
    assert not of_class(second, "rect", "share") and not of_class(svg, "rect", "guessed")


def test_guesses_and_kinds_are_marked(root):
    root.remove(f"{CPU}/cpu0/cache/index2/size")
    root.write("sys/devices/cpu_core/cpus", "0-1")
    root.write("sys/devices/cpu_atom/cpus", "2-7")
    svg = picture(root)
    assert [len(of_class(package, "rect", "guessed")) for package in svg.iter(SVG + "g")] == [1, 0]
    assert {"guessed", "kind", "kind 0 is fastest"} <= {text.text for text in svg.iter()}


def test_the_picture_in_the_docs_is_up_to_date(scratch):
    root = Root(scratch).machine(1, 2, 8, 2, sizes=("48K", "1024K", "32768K")).mount_cgroup2()
    root.cgroup("/inference", cpus="10-20", quota=8.5)
    root.write("etc/cachebudget.conf", "[budget]\nfill = 50")
    assert cli("topology", "--svg", "--root", root, "--cgroup=/inference").stdout == (
        PROJECT / "docs/topology.svg").read_text()


def test_one_format_at_a_time():
    assert "exclude" in cli("topology", "--svg", "--json", status=2).stderr
