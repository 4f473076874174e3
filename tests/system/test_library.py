"""What a program takes on when it includes our headers and links our libraries."""

import re
import subprocess

import pytest

from harness import BUILD, PROJECT

INCLUDE = PROJECT / "include"
WARNINGS = "-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wundef -Werror".split()
EMPTY_MAIN = "int main(void) { return 0; }"

FORBIDDEN = re.compile(r"""(__)?(
    pthread_create | thrd_create | clone3? | v?fork | posix_spawnp? | system | popen | timer_create
    | v?[fd]?printf | f?puts | f?putc | putchar | fwrite | perror | v?syslog | stdout | stderr
    | v?(err|warn)x? | error | _?[eE]xit | quick_exit | abort | assert_fail | raise | kill
    | signal | sigaction | setlocale | setenv
)(_chk|_unlocked)?""", re.VERBOSE)

each_library = pytest.mark.parametrize("name", ["cachebudget", "cachebudget-plan"])


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def symbols(file, *options):
    return set(output_of("nm", "--format=just-symbols", *options, BUILD / file).split())


def dynamic_entries(name, tag):
    return re.findall(rf"\({tag}\).*\[(.*)\]", output_of("readelf", "-d", BUILD / f"lib{name}.so"))


def functions_in(header):
    code = output_of("cc", "-E", "-P", INCLUDE / header)
    inline = re.findall(r"static inline \w+ (\w+)", code)
    return set(re.findall(r"\b(cachebudget_\w+)\s*\(", code)) - set(inline)


def declared(name):
    """The planners' header includes the client's."""
    return functions_in(f"{name}.h") - (functions_in("cachebudget.h") if "plan" in name else set())


@pytest.mark.parametrize("header", sorted(path.name for path in INCLUDE.glob("*.h")))
@pytest.mark.parametrize("compiler", ["cc -xc -std=c99", "cc -xc -std=c17 -Wstrict-prototypes",
                                      "c++ -xc++ -std=c++11", "c++ -xc++ -std=c++20"])
def test_header_compiles_alone_and_twice(header, compiler):
    output_of(*compiler.split(), *WARNINGS, "-I", INCLUDE, "-fsyntax-only", "-",
              input=f"#include <{header}>\n#include <{header}>\n{EMPTY_MAIN}")


@pytest.mark.parametrize("extension", ["so", "a"])
def test_cpp_program_links_every_function_and_runs(scratch, extension):
    functions = ", ".join(f"(void *){name}" for name in functions_in("cachebudget-plan.h"))
    source = f"""
        #include <cachebudget-plan.h>
        #include <cstdio>
        void *functions[] = {{{functions}}};
        int main() {{
            cachebudget_client *client;
            cachebudget budget;
            if (cachebudget_open(&client, 0) || cachebudget_get(client, &budget, sizeof budget))
                return 1;
            std::puts(cachebudget_source_name(budget.source));
        }}"""
    output_of("c++", *WARNINGS, "-I", INCLUDE, "-o", scratch / "program", "-xc++", "-", "-xnone",
              BUILD / f"libcachebudget-plan.{extension}", BUILD / f"libcachebudget.{extension}",
              input=source)
    env = {"LD_LIBRARY_PATH": BUILD, "CACHEBUDGET_SOCKET": scratch / "none"}
    assert output_of(scratch / "program", env=env) == "local\n"


@each_library
def test_soname(name):
    assert dynamic_entries(name, "SONAME") == [f"lib{name}.so.0"]
    assert (BUILD / f"lib{name}.so.0").exists()


@pytest.mark.parametrize("name, others", [("cachebudget", []),
                                          ("cachebudget-plan", ["libcachebudget.so.0"])])
def test_needs_nothing_foreign_but_libc(name, others):
    # On some architectures glibc keeps the stack protector's guard in its loader.
    needed = [file for file in dynamic_entries(name, "NEEDED") if not file.startswith("ld-linux")]
    assert sorted(needed) == ["libc.so.6", *others]


@each_library
def test_exports_are_the_headers_functions_each_with_a_version(name):
    exported = symbols(f"lib{name}.so", "--dynamic", "--defined-only")
    versions = set(filter(re.compile(r"CACHEBUDGET_(PLAN_)?[\d.]+").fullmatch, exported))
    pairs = [symbol.partition("@@") for symbol in exported - versions]

    assert declared(name) and {function for function, _, _ in pairs} == declared(name)
    assert {version for _, _, version in pairs} == versions


@each_library
def test_static_library_defines_only_the_headers_functions(name):
    assert symbols(f"lib{name}.a", "--extern-only", "--defined-only") == declared(name)


def forbidden_imports(file):
    imports = symbols(file, "--dynamic", "--undefined-only", "--without-symbol-versions")
    return set(filter(FORBIDDEN.fullmatch, imports))


@each_library
def test_imports_nothing_that_starts_a_thread_prints_or_exits(name):
    assert forbidden_imports(f"lib{name}.so") == set()


def test_such_imports_would_be_noticed(scratch):
    output_of("cc", "-w", "-shared", "-fPIC", "-fno-builtin", "-xc", "-", "-o", scratch / "rude.so",
              input="int pthread_create(), puts(), exit(), getpid();"
                    "void *calls[] = {pthread_create, puts, exit, getpid};")
    assert forbidden_imports(scratch / "rude.so") == {"pthread_create", "puts", "exit"}
