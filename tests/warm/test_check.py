"""tune-warm --check-device."""

import json
import os
import re

import pytest


def check(hone, *flags, status=0, **env):
    hone.run("tune-warm", "--check-device", "report.txt", *flags, status=status, **env)
    report = (hone.folder / "report.txt").read_text()
    return report, dict(re.findall(r"^(\S+/\S+) +(.+)$", report, re.MULTILINE))


def test_each_kind_of_fault_is_reported_and_spares_the_other_variants(hone):
    causes = {"nothing": "y[", "crash": "crashed", "past_the_end": "past the end", "hang": "hung"}
    flags = *hone.plugin, "--case", "faulty.*", "--run-limit", "2"
    report, results = check(hone, *flags, status=1, FAULTY_VARIANTS=",".join(["right", *causes]))
    assert results == {
        "faulty.double/right": "passed",
        "faulty.outer/step": "not run: faulty.outer has no example",
        **{f"faulty.double/{name}": "FAULTY" for name in causes},
    }
    assert "1 passed, 4 faulty, 1 not run" in hone.errors
    faults = re.findall(r"FAULT in \S+/(\w+), on (.+)\n((?:.+\n)+)", report)
    assert [name for name, _, _ in faults] == list(causes)
    for name, problem, cause in faults:
        assert json.loads(problem)["op"] == "faulty.double"
        assert causes[name] in cause


def test_built_in_variants_pass_or_say_why_they_do_not_run(hone):
    report, results = check(hone, "--case", "matmul/*mma", "--case", "sum/plain")
    assert results["sum/plain"] == "passed"
    assert results["matmul/wgmma"].startswith("not run: it needs an NVIDIA GPU")
    assert re.search(r"device: .+\(CPU.*\ndriver: .+OpenCL", report)
    assert not (hone.folder / "cache.db").exists()


@pytest.mark.skipif(os.environ.get("HONE_TEST_FULL") != "1", reason="it builds a hundred kernels")
def test_the_whole_check_passes_and_times_the_built_in_set(hone):
    report, results = check(hone)
    assert list(results.values()).count("passed") > 80
    assert re.search(r"^matmul_square +tuned +\w+ +[\d.]+ .s", report, re.MULTILINE)


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["report.txt", "work.json"], "its own cases"),
        (["report.txt", "--cache", "cache.db"], "no cache"),
        (["report.txt", "--case", "matmul"], "matches no OPERATOR/VARIANT"),
        (["missing/report.txt"], "missing/report.txt"),
    ],
)
def test_misuse_is_refused_before_any_work(hone, flags, complaint):
    hone.run("tune-warm", "--check-device", *flags, status=2)
    assert complaint in hone.errors
    assert not (hone.folder / "report.txt").exists()
