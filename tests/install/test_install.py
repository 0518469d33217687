"""Hone as other projects get it: installed, through each build system, and as a package."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ["HONE_BUILD_DIR"])
SOURCE = Path(os.environ["HONE_SOURCE_DIR"])
QUICKSTART = SOURCE / "examples/quickstart.c"
HEADERS = sorted(path.name for path in (SOURCE / "include/hone").glob("*.h"))
COMMANDS = ["tune-bench", "tune-cache", "tune-warm"]
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only"]

slow = pytest.mark.skipif(os.environ.get("HONE_TEST_FULL") != "1", reason="builds Hone again")


def run(*command, cwd=None, **variables):
    done = subprocess.run(
        command, cwd=cwd, env=os.environ | variables, text=True, capture_output=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Tree:
    """An installation that was moved from the prefix it was built for."""

    def __init__(self, root):
        self.libdir = next(root.rglob("libhone.a")).parent
        self.prefix = next(root.rglob("hone.h")).parents[2]

    def pkg_config(self, *flags):
        prefix = f"--define-variable=prefix={self.prefix}"
        return shlex.split(run("pkg-config", prefix, *flags, self.libdir / "pkgconfig/hone.pc"))

    def build_quickstart(self, folder):
        flags = self.pkg_config("--cflags", "--libs")
        rpath = f"-Wl,-rpath,{self.libdir}"
        run("cc", shutil.copy(QUICKSTART, folder), *flags, rpath, "-o", folder / "quickstart")
        return folder / "quickstart"


def assert_quickstart_works(program):
    output = run(program, cwd=program.parent, HONE_MODE="cached")
    assert ": 4000\n" in output and ": 1536\n" in output


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root = tmp_path_factory.mktemp("installed")
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", root)
    return Tree(root)


def test_the_library_has_a_soname_and_exports_just_what_the_headers_declare(tree):
    library = tree.libdir / "libhone.so"
    assert re.search(r"SONAME +libhone\.so\.0\n", run("objdump", "-p", library))
    exported = set(re.findall(r" [B-Z] (\w+)@@HONE_1", run("nm", "-D", "--defined-only", library)))
    text = "".join((tree.prefix / "include/hone" / name).read_text() for name in HEADERS)
    declared = set(re.findall(r"^HONE_API [^(]*?(\w+)\(", text, re.MULTILINE))
    assert exported == declared - {"hone_plugin_v1"}


@pytest.mark.parametrize("command", ["tune-warm", "tune-cache", "tune-bench"])
def test_a_command_links_the_shared_library(tree, command):
    path = tree.prefix / "bin" / command
    assert re.search(r"NEEDED +libhone\.so\.0\n", run("objdump", "-p", path))
    assert " T hone_" not in run("nm", "--defined-only", path)


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize("compiler", [["cc", "-std=c11", "-xc"], ["c++", "-std=c++11", "-xc++"]])
def test_each_header_compiles_alone_with_its_initialisers(tree, tmp_path, compiler, header):
    text = (tree.prefix / "include/hone" / header).read_text()
    initialisers = re.findall(r"#define (HONE_\w+_INIT) HONE_SIZED_\((\w+)\)", text)
    lines = [f"{kind} a_{kind} = {macro};" for macro, kind in initialisers]
    (tmp_path / "alone").write_text("\n".join([f"#include <hone/{header}>", *lines, ""]))
    run(*compiler, *STRICT, *tree.pkg_config("--cflags"), tmp_path / "alone")


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_a_man_page_with_all_its_flags(tree, name):
    command = tree.prefix / "bin" / name
    assert run(command, "--version").split() == [name, *tree.pkg_config("--modversion")]
    page = (tree.prefix / f"share/man/man1/{name}.1").read_text().replace("\\-", "-")
    flags = set(re.findall(r"^  (--[a-z-]+)", run(command, "--help"), re.MULTILINE))
    assert "--cache" in flags
    assert flags <= set(re.findall(r"--[a-z-]+", page))
    manual = "".join((SOURCE / "docs" / page).read_text() for page in ("commands.md", "cache.md"))
    assert flags <= set(re.findall(r"--[a-z-]+", manual))


def test_the_quick_start_builds_through_pkg_config(tree, tmp_path):
    assert_quickstart_works(tree.build_quickstart(tmp_path))


def test_the_quick_start_links_statically(tree, tmp_path):
    flags = tree.pkg_config("--static", "--cflags", "--libs")
    flags[flags.index("-lhone")] = tree.libdir / "libhone.a"
    run("cc", QUICKSTART, *flags, "-o", tmp_path / "quickstart")
    assert "libhone" not in run("objdump", "-p", tmp_path / "quickstart")
    assert_quickstart_works(tmp_path / "quickstart")


def test_the_quick_start_builds_through_cmake(tree, tmp_path):
    shutil.copy(QUICKSTART, tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.13)\n"
        "project(app C)\n"
        "find_package(hone 0.1 REQUIRED)\n"
        "add_executable(quickstart quickstart.c)\n"
        "target_link_libraries(quickstart hone::hone)\n"
    )
    run("cmake", "-GNinja", "-B", "out", f"-DCMAKE_PREFIX_PATH={tree.prefix}", cwd=tmp_path)
    run("cmake", "--build", "out", cwd=tmp_path)
    assert_quickstart_works(tmp_path / "out/quickstart")


@slow
def test_the_quick_start_builds_through_a_meson_wrap(tmp_path):
    shutil.copy(QUICKSTART, tmp_path)
    (tmp_path / "subprojects").mkdir()
    (tmp_path / "subprojects/hone.wrap").write_text(
        f"[wrap-git]\nurl = {SOURCE.as_uri()}\nrevision = HEAD\n"
        "[provide]\ndependency_names = hone\n"
    )
    (tmp_path / "meson.build").write_text(
        "project('app', 'c')\n"
        "executable('quickstart', 'quickstart.c', dependencies: dependency('hone'))\n"
    )
    run("meson", "setup", "out", "--force-fallback-for=hone", cwd=tmp_path)
    run("ninja", "-C", "out", cwd=tmp_path)
    assert_quickstart_works(tmp_path / "out/quickstart")


@slow
def test_the_quick_start_builds_against_the_debian_package(tmp_path):
    package = run(SOURCE / "scripts/package", tmp_path).strip()
    assert "libclblast1" in run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    assert_quickstart_works(Tree(tmp_path / "root").build_quickstart(tmp_path))
