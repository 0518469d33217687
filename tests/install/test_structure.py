"""The rules of docs/architecture.md that a compiler does not enforce."""

import graphlib
import os
import re
import subprocess
from pathlib import Path

BUILD = Path(os.environ["HONE_BUILD_DIR"])
SOURCE = Path(os.environ["HONE_SOURCE_DIR"])
ISO_C = set(
    "assert ctype errno float inttypes limits locale math stdalign stdarg stdatomic stdbool stddef "
    "stdint stdio stdlib string time".split()
)
LIBRARIES = {"sqlite3", "clblast_c", "cjson/cJSON", "getopt"}


def files(*folders):
    found = [path for folder in folders for path in (SOURCE / folder).rglob("*.[ch]")]
    assert found
    return found


def test_only_the_os_folder_includes_system_headers():
    strays = [
        (path.name, header)
        for path in files("src", "tune")
        for header in re.findall(r"#include <(.*)\.h>", path.read_text())
        if "os" not in path.relative_to(SOURCE).parts
        and header not in ISO_C | LIBRARIES
        and "hone/" not in header
    ]
    assert strays == []


def test_only_the_wrapper_parses_json():
    assert [path.name for path in files("src", "tune") if "cJSON_Parse" in path.read_text()] == [
        "json.c"
    ]


def test_operators_know_nothing_of_tuning_or_devices():
    pattern = r'#include "(cache|device|runtime|search|tuner|verify)/'
    paths = files("src/ops", "src/engines")
    assert [path.name for path in paths if re.search(pattern, path.read_text())] == []


def test_no_files_call_each_other_in_a_circle():
    owners, needs = {}, {}
    for archive in [*BUILD.glob("src/libhone-*.a"), *BUILD.glob("src/ops/libhone-*.a")]:
        listing = subprocess.run(["nm", "-gAP", archive], text=True, capture_output=True).stdout
        for file, symbol, kind in re.findall(r"([^/\[]+)\.o\]: (\w+) (\w)", listing):
            if kind == "U":
                needs.setdefault(file, set()).add(symbol)
            else:
                owners[symbol] = file
    calls = {
        file: {owners[name] for name in names & owners.keys()} for file, names in needs.items()
    }
    assert len(calls) > 100
    graphlib.TopologicalSorter(calls).prepare()
