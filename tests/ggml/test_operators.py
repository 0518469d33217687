"""A seeded sample of llama.cpp's test-backend-ops, among the cases that the back end claims.

HONE_TEST_CASES sets how many to take of each operator.
"""

import collections
import csv
import os
import random
import subprocess

PROGRAM = os.environ["LLAMA_BIN_DIR"] + "/test-backend-ops"
CASES = int(os.environ.get("HONE_TEST_CASES", 150 if os.environ.get("HONE_TEST_FULL") else 1))
BATCH = 200  # names that fit one argument
OF_MODELS = {"ADD", "MUL", "DIV", "SCALE", "CLAMP", "SWIGLU", "GEGLU", "CPY", "CONT", "RMS_NORM"}
OF_MODELS |= {"GET_ROWS", "SET_ROWS", "ROPE", "SOFT_MAX", "SUM_ROWS", "ARGSORT", "MUL_MAT"}
OF_MODELS |= {"MUL_MAT_ID", "FLASH_ATTN_EXT"}


def run(hone, *arguments):
    command = [PROGRAM, *arguments, "-b", "Hone0", "--output", "csv"]
    done = subprocess.run(command, env=hone, capture_output=True, text=True)
    rows = list(csv.DictReader(line for line in done.stdout.splitlines() if line.startswith('"')))
    return done, rows


def name_of(row):
    return f"{row['op_name']}({row['op_params']})"


def test_claimed_cases_agree_with_the_cpu_back_end(hone):
    claimed = collections.defaultdict(set)
    for row in run(hone, "support")[1]:
        if row["supported"] == "1":
            claimed[row["op_name"]].add(name_of(row))
    assert not OF_MODELS - set(claimed)

    sample = []
    for operator, names in sorted(claimed.items()):
        sample += random.Random(operator).sample(sorted(names), min(CASES, len(names)))
    passed, skipped, failures = set(), set(), []
    for start in range(0, len(sample), BATCH):
        done, rows = run(hone, "test", "-o", ",".join(sample[start : start + BATCH]))
        passed |= {name_of(r) for r in rows if r["supported"] == "1" and not r["error_message"]}
        # A case may have other nodes that are not claimed, or one that the CPU back end lacks.
        skipped |= {name_of(row) for row in rows if row["supported"] != "1"}
        if done.returncode != 0:
            failures.append([name_of(row) for row in rows if row["error_message"]])
            failures.append(done.stderr[-2000:])

    print("\n| operator | claimed | sampled | passed | skipped |\n|---|---|---|---|---|")
    for operator, names in sorted(claimed.items()):
        counts = (len(names & set(some)) for some in (names, sample, passed, skipped))
        print(f"| {operator} |", *(f"{count} |" for count in counts))
    assert not failures
    assert passed | skipped == set(sample)
    assert len(skipped) < len(sample) / 10
