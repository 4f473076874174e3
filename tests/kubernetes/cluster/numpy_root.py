"""Usage: numpy_root.py DIRECTORY

Makes an image's root with what this machine's Python needs to run programs/products.py, as /main.
"""

import py_compile
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy  # noqa: F401 (for the modules that it loads)

HERE = Path(__file__).resolve().parent


def add(root, file, name=None):
    copy = root / (name or Path(file).relative_to("/"))
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(file, copy)
    if copy.suffix == ".py":  # an image's files have no times, and compiling is slow in the guest
        py_compile.compile(copy, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)


def main(root):
    modules = {getattr(module, "__file__", None) for name, module in sys.modules.items()
               if name != "__main__"} - {None}
    for file in sys.executable, *modules:
        add(root, file)
        if not file.endswith(".py"):
            listing = subprocess.check_output(["ldd", file], text=True)
            for library in map(Path, re.findall(r"(?<==> )/\S+", listing)):
                add(root, library, f"lib/x86_64-linux-gnu/{library.name}")
    add(root, HERE / "programs/products.py", "main/__main__.py")
    add(root, HERE.parents[1] / "programs/activity.py", "main/activity.py")


main(Path(sys.argv[1]))
