"""`python -m cachebudget` is the tool, for where its directory is not on the path."""

from __future__ import annotations

import os
import shutil
import signal
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from ._library import companion_directories

TOOL = "cachebudget"


def tool_paths() -> Iterator[Path]:
    """Where the tool is that was built or installed together with this package."""
    site = Path(__file__).resolve().parents[1]
    yield site / "bin" / TOOL  # by pip's --target
    for distribution in metadata.distributions(name=TOOL, path=[str(site)]):
        yield from (Path(file.locate()) for file in distribution.files or [] if file.name == TOOL)
    for directory in companion_directories():
        yield directory / TOOL
        yield directory.parent / "bin" / TOOL


def main() -> None:
    tool = next((str(path) for path in tool_paths() if path.is_file()), None) or shutil.which(TOOL)
    if not tool:
        sys.exit("cachebudget: the tool is not installed, only its Python module")
    # Python ignores these, which the tool and its command would inherit.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execv(tool, [TOOL, *sys.argv[1:]])


if __name__ == "__main__":
    main()
