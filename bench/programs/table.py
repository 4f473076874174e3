"""Markdown tables of speeds and their ratios."""

# How far apart two ways with the same thread count may be.
NOISE_LIMIT = 0.1

# What `run` may cost: in latency beside the bare program, and in speed beside the best fixed count.
MOST_OF_BARE, LEAST_OF_BEST = 1.05, 0.9


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_header(labels: list[str], figures: list[str]) -> None:
    print_row(*labels, *figures)
    print_row(*["---"] * len(labels), *["---:"] * len(figures))


def rate_cell(rate: float) -> str:
    return f"{rate:.{1 if rate < 100 else 0}f}"


def ratio_cell(ratio: float, at_least: float = 0) -> str:
    return f"{ratio:.{2 if ratio < 10 else 0}f}" + " (missed)" * (ratio < at_least)


def latency_cell(ratio: float, at_most: float) -> str:
    return ratio_cell(ratio) + " (missed)" * (ratio > at_most)


def check_cell(ratio: float) -> str:
    return ratio_cell(ratio) + " (differs)" * (abs(ratio - 1) > NOISE_LIMIT)
