"""`run --list`, and that the manual says the same."""

import re

import pytest

from harness import PROJECT, cli, cli_json


@pytest.fixture(scope="module")
def rows():
    return cli_json("run", "--list")["runtimes"]


def test_the_guide_has_a_line_for_each_row(rows):
    guide = (PROJECT / "docs/run.md").read_text().split("\n## Programs\n")[1].split("\n## ")[0]
    lines = [[cell.strip().replace("`", "") for cell in line.split("|")[1:-1]]
             for line in guide.splitlines() if line.startswith("| `")]
    documented = {name: (told_by, count, live.startswith("yes"))
                  for names, _, told_by, count, live in lines for name in names.split(", ")}
    assert documented == {row["name"]: (row["told_by"] or "exec only", row["count"], row["live"])
                          for row in rows}


def test_the_manual_page_lists_the_variables_of_exec(rows):
    page = (PROJECT / "docs/man/cachebudget.1.scd").read_text()
    table = page.split("works from")[1].split("```")[0]
    documented = re.findall(r"(?m)^(\w+) +(\w+) .* (\w+)$", table)
    assert sorted(documented) == [(row["name"], row["variable"], row["count"]) for row in rows
                                  if row["variable"] not in (None, "OMP_NUM_THREADS")]


def test_the_table_has_the_same_rows(rows):
    names = [line.split()[0] for line in cli("run", "--list").stdout.splitlines()[1:]]
    assert names == [row["name"] for row in rows] == sorted(set(names))


def test_a_list_takes_no_command():
    assert "takes no command" in cli("run", "--list", "true", status=2).stderr


def test_exec_refuses_a_runtime_that_has_no_variable():
    assert "unknown runtime 'xz'" in cli("env", "--for", "xz", status=2).stderr
