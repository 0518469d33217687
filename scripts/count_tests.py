"""Adds up the tests inside the Check and pytest programs of a meson test log."""

import json
import re
import sys
from collections import Counter
from pathlib import Path

CHECK = re.compile(r"Checks: (\d+), Failures: (\d+), Errors: (\d+)")
SKIP = re.compile(r"^Skipped ", re.MULTILINE)
PYTEST = re.compile(r"(\d+) (passed|failed|skipped)\b(?=.* in [\d.]+s)")


def count(program: dict[str, str]) -> Counter[str]:
    output = program.get("stdout") or ""
    tests: Counter[str] = Counter()
    for checks, failures, errors in CHECK.findall(output):
        failed = int(failures) + int(errors)
        tests.update(passed=int(checks) - failed, failed=failed)
    # Check has no skips: a test that says it ran nothing counts there as passed.
    skipped = min(len(SKIP.findall(output)), tests["passed"])
    tests.update(passed=-skipped, skipped=skipped)
    for number, outcome in PYTEST.findall(output):
        tests[outcome] += int(number)

    outcome = {"OK": "passed", "SKIP": "skipped"}.get(program["result"], "failed")
    if not tests.total() or (outcome == "failed" and not tests["failed"]):
        tests[outcome] += 1
    return tests


def main(log: str) -> None:
    tests: Counter[str] = Counter()
    for line in Path(log).read_text().splitlines():
        tests += count(json.loads(line))
    print(f"{tests['passed']} passed, {tests['failed']} failed, {tests['skipped']} skipped")


if __name__ == "__main__":
    main(sys.argv[1])
