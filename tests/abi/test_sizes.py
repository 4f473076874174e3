"""A program of a later release, on today's libraries."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from abi import HEADERS, PADDED

BUILD = Path(os.environ["BUILD"])


def test_a_program_whose_structs_have_grown_to_the_padding_reads_zeros(tmp_path):
    grown = shutil.copytree(HEADERS, tmp_path / "include")
    for header in grown.iterdir():
        text = header.read_text()
        for name, size in PADDED.values():
            text = re.sub(rf"(?ms)^struct {name} {{(.*?)^}};",
                          rf"struct today_{name} {{\1}};\nstruct {name} {{\1"
                          rf"char appended[{size} - sizeof(struct today_{name})];}};", text)
        header.write_text(text)
    subprocess.run(["cc", "-I", grown, Path(__file__).with_name("sizes.c"), "-L", BUILD,
                    "-lcachebudget-plan", "-lcachebudget", "-o", tmp_path / "sizes"], check=True)
    env = {"LD_LIBRARY_PATH": BUILD, "CACHEBUDGET_SOCKET": tmp_path / "none"}
    assert subprocess.run([tmp_path / "sizes"], env=env).returncode == 0
