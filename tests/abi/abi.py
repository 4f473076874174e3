"""Compares built libraries with the baseline in this directory, or records a new baseline.

A release may add functions and constants, and append to a struct that calls take with its size.
Those additions are taken out of the new description, and abidiff must then find no change at all.
Its own suppressions are no use here: they would hide every other change to a struct that grew.

A struct that may grow must come with its size in every call, but for those in PADDED.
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

# These return a struct that is followed by zeros, up to a size that it must never outgrow.
PADDED = {
    "cachebudget_snapshot_budget": ("cachebudget", 1024),
    "cachebudget_snapshot_cpu": ("cachebudget_cpu", 256),
    "cachebudget_placement_worker": ("cachebudget_worker", 256),
}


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


def passed_structs(corpus):
    """Yields each function, a struct that it takes or returns, and whether a size comes with it."""
    types = {element.get("id"): element for element in corpus.iter() if element.get("id")}
    for function in corpus.iter("function-decl"):
        values = [*function.findall("parameter"), function.find("return")]
        names = [value.get("name", "") for value in values[1:]]
        for value, following in zip(values, [*names, ""]):
            target = types[value.get("type-id")]
            while target.tag in ("pointer-type-def", "qualified-type-def"):
                target = types[target.get("type-id")]
            if target.tag == "class-decl" and target.get("size-in-bits"):
                yield function.get("name"), target, following.endswith("size")


def unsafe_calls(passed, growing):
    for function, struct, has_size in passed:
        if has_size or struct.get("name") not in growing:
            continue
        if int(struct.get("size-in-bits")) > 8 * PADDED.get(function, ("", 0))[1]:
            yield f"the struct without a size in {function}"


def undo_growth(corpus, baseline, growing):
    """Drops the members that were appended, and gives reserved ones their old names back."""
    released = {struct.get("name"): struct for struct in baseline.iter("class-decl")
                if struct.get("size-in-bits")}
    for struct in corpus.iter("class-decl"):
        old = released.get(struct.get("name"))
        if old is None or struct.get("name") not in growing or not struct.get("size-in-bits"):
            continue
        old_size = int(old.get("size-in-bits"))
        reserved = {member.get("layout-offset-in-bits") for member in old.findall("data-member")
                    if member[0].get("name") == "reserved"}
        struct.set("size-in-bits", str(min(old_size, int(struct.get("size-in-bits")))))
        for member in struct.findall("data-member"):
            if int(member.get("layout-offset-in-bits")) >= old_size:
                struct.remove(member)
            elif member.get("layout-offset-in-bits") in reserved:
                member[0].set("name", "reserved")


def is_compatible(name, corpus, growing, scratch):
    baseline, current = BASELINE / f"{name}.abi", scratch / f"{name}.abi"
    undo_growth(corpus, ElementTree.parse(baseline), growing)
    current.write_bytes(ElementTree.tostring(corpus))
    command = "abidiff", "--no-default-suppression", "--no-added-syms", "--harmless"
    return subprocess.run([*command, baseline, current]).returncode == 0


def check(build, scratch):
    corpora = {name: ElementTree.fromstring(describe(build / f"{name}.so")) for name in LIBRARIES}
    passed = [entry for corpus in corpora.values() for entry in passed_structs(corpus)]
    growing = {struct.get("name") for _, struct, has_size in passed if has_size}

    broken = list(unsafe_calls(passed, growing))
    broken += [name for name, corpus in corpora.items()
               if not is_compatible(name, corpus, growing, scratch)]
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
