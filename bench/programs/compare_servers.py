"""Prints, as Markdown tables, the latency of servers with and without cachebudget."""

import argparse
import tempfile
from contextlib import closing
from pathlib import Path

import chart
import neighbours
import server
import sweep
from harness import BUILD, Daemon
from process import use_two_cpus


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conda", type=Path)
    parser.add_argument("--table", choices=["sweep", "neighbours"], help="only this one")
    parser.add_argument("--chart", type=Path, default=BUILD / "latency.svg",
                        help="where to draw the sweep (default: %(default)s)")
    parser.add_argument("--seconds", type=float, default=1.5, help="of each turn")
    parser.add_argument("--rounds", type=int, default=6, help="of turns")
    options = parser.parse_args()
    if options.seconds <= 0 or options.rounds < 2:
        parser.error("--seconds must be above 0, and --rounds above 1")
    return options


def main() -> None:
    options = parse_options()
    use_two_cpus()
    with (tempfile.TemporaryDirectory(prefix="cachebudget-") as scratch,
          closing(Daemon("/", scratch)) as daemon):
        common = daemon.start().socket, options.seconds, options.rounds
        if options.table != "sweep":
            neighbours.print_header()
            for case in neighbours.CASES:
                neighbours.compare(case, options.conda, *common)
            print()
        if options.table != "neighbours":
            services = server.pytorch(options.conda), server.llama(options.conda, Path(scratch))
            sweep.print_header()
            chart.draw([sweep.compare(service, count, *common)
                        for service in services for count in sweep.SERVER_COUNTS], options.chart)


if __name__ == "__main__":
    main()
