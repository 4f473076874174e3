"""Compares built libraries with the baseline in this directory, or records a new baseline.

A release may add functions and constants, and append to a struct that calls take with its size.
Those additions are taken out of the new description, and abidiff must then find no change at all.
Its own suppressions are no use here: they would hide every other change to a struct that grew.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

BASELINE = Path(__file__).resolve().parent / "baseline"
HEADERS = BASELINE.parents[2] / "include"
LIBRARIES = "libcachebudget", "libcachebudget-plan"
MAY_CHANGE = {"CACHEBUDGET_VERSION", "CACHEBUDGET_FORMAT_VERSION"}


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def describe(library):
    return output_of("abidw", "--headers-dir", HEADERS, "--drop-private-types",
                     "--drop-undefined-syms", "--no-architecture", "--no-corpus-path",
                     "--no-comp-dir-path", "--no-show-locs", "--no-elf-needed",
                     "--type-id-style", "hash", library)


def constants(scratch):
    """Macros and enumerators, as lines of NAME VALUE. No signature has them, so abidw does not."""
    source = "".join(f'#include "{header}"\n' for header in sorted(HEADERS.glob("*.h")))
    code = output_of("gcc", "-E", "-P", "-dD", "-xc", "-", input=source)
    code = re.sub(r"(?m)^#define \w+(\(.*| *)$", "", code)  # those with arguments, or no value
    names = sorted(set(re.findall(r"\bCACHEBUDGET_\w+", code)) - MAY_CHANGE)
    prints = "".join(f'printf(_Generic(({name}), char *: "{name} %s\\n", default: "{name} %ld\\n"),'
                     f" (long)({name}));" for name in names)
    output_of("gcc", "-w", "-include", "stdio.h", "-xc", "-", "-o", scratch / "constants",
              input=f"{source}int main(void) {{ {prints} }}")
    return output_of(scratch / "constants")


def sized_structs(corpus):
    """The size in bits of each struct that some function takes just before a parameter *size."""
    types = {element.get("id"): element for element in corpus.iter() if element.get("id")}
    sizes = {}
    for function in corpus.iter("function-decl"):
        parameters = function.findall("parameter")
        for parameter, following in zip(parameters, parameters[1:]):
            target = types[parameter.get("type-id")]
            while target.tag in ("pointer-type-def", "qualified-type-def"):
                target = types[target.get("type-id")]
            if (target.tag == "class-decl" and target.get("size-in-bits")
                    and following.get("name", "").endswith("size")):
                sizes[target.get("name")] = int(target.get("size-in-bits"))
    return sizes


def drop_appended_members(corpus, old_sizes):
    for struct in corpus.iter("class-decl"):
        old_size = old_sizes.get(struct.get("name"))
        if old_size and int(struct.get("size-in-bits", 0)) > old_size:
            struct.set("size-in-bits", str(old_size))
            for member in struct.findall("data-member"):
                if int(member.get("layout-offset-in-bits")) >= old_size:
                    struct.remove(member)


def is_compatible(library, scratch):
    baseline, current = BASELINE / f"{library.stem}.abi", scratch / f"{library.stem}.abi"
    corpus = ElementTree.fromstring(describe(library))
    for description in BASELINE.glob("*.abi"):  # the planners take the client's structs too
        drop_appended_members(corpus, sized_structs(ElementTree.parse(description)))
    current.write_bytes(ElementTree.tostring(corpus))
    command = "abidiff", "--no-default-suppression", "--no-added-syms", "--harmless"
    return subprocess.run([*command, baseline, current]).returncode == 0


def check(build, scratch):
    broken = [name for name in LIBRARIES if not is_compatible(build / f"{name}.so", scratch)]
    current = constants(scratch).splitlines()
    broken += [f"the constant {line}"
               for line in (BASELINE / "constants").read_text().splitlines() if line not in current]
    if broken:
        sys.exit(f"incompatible with the baseline: {', '.join(broken)}")


def record(build, scratch):
    for name in LIBRARIES:
        (BASELINE / f"{name}.abi").write_text(describe(build / f"{name}.so"))
    (BASELINE / "constants").write_text(constants(scratch))


if __name__ == "__main__":
    actions = {"check": check, "record": record}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=actions)
    parser.add_argument("build", type=Path, help="holds the libraries, built with -g")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        actions[arguments.action](arguments.build, Path(directory))
