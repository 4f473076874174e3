"""Draws the sweeps: latency against load, in a panel for each."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

from fleet import BARE, ONE, RUN, percentile
from sweep import PERCENTILES, SERVER_COUNTS, Sweep

COLOURS = {BARE: "#d55e00", ONE: "#777777", RUN: "#0072b2"}


def draw(sweeps: list[Sweep], path: Path) -> None:
    rows = len(sweeps) // len(SERVER_COUNTS)
    figure = Figure(figsize=(8, 0.5 + 2.8 * rows), layout="constrained")
    panels = figure.subplots(rows, len(SERVER_COUNTS), squeeze=False).flat
    for panel, sweep in zip(panels, sweeps):
        for percent, style in zip(PERCENTILES, ["o-", ":"]):
            for way, colour in COLOURS.items():
                panel.plot(list(sweep.latencies),
                           [1000 * percentile(each[way], percent)
                            for each in sweep.latencies.values()],
                           style, color=colour, markersize=3, label=f"{way.strip('`')}, p{percent}")
        panel.set(title=sweep.title, xlabel="offered load, %", ylabel="latency, ms", yscale="log")
        panel.yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)),
                        major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
    panels[0].legend(ncol=len(PERCENTILES), fontsize="x-small", frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "cachebudget"}):
        figure.savefig(path, metadata={"Date": None})
