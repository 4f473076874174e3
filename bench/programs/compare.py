"""Prints, as Markdown tables, the steps a second of real programs with and without cachebudget."""

import argparse
import tempfile
from pathlib import Path

import large_host
import two_cpus
from harness import BUILD
from process import use_two_cpus
from programs import PROGRAMS, command_for

TABLES = {"large-host": large_host, "two-cpus": two_cpus}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conda", type=Path)
    parser.add_argument("--table", choices=TABLES, help="only this one")
    parser.add_argument("--only", nargs="+", choices=PROGRAMS, metavar="PROGRAM",
                        help=f"in place of each table's own: {', '.join(PROGRAMS)}")
    parser.add_argument("--seconds", type=float, help="of each turn")
    parser.add_argument("--rounds", type=int, help="of turns; best an even number")
    options = parser.parse_args()
    if any(value is not None and value <= 0 for value in (options.seconds, options.rounds)):
        parser.error("--seconds and --rounds must be above 0")
    return options


def main() -> None:
    options = parse_options()
    use_two_cpus()
    for table in [TABLES[options.table]] if options.table else TABLES.values():
        table.print_header()
        for name in options.only or table.NAMES:
            with tempfile.TemporaryDirectory() as scratch:
                table.compare(name, command_for(name, options.conda, Path(scratch)), BUILD,
                              options.seconds or table.SECONDS, options.rounds or table.ROUNDS)
        print()


if __name__ == "__main__":
    main()
