"""Keeps the gate honest: small, seeded changes to the real kernels must be rejected, or harmless.

judge.c says how a mutant is judged. HONE_TEST_MUTANTS sets how many each kernel gets.
"""

import json
import os
import random
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

JUDGE = Path(os.environ["HONE_BUILD_DIR"]) / "tests/mutation/judge-mutant"
FULL = os.environ.get("HONE_TEST_FULL") == "1"
MUTANTS = int(os.environ.get("HONE_TEST_MUTANTS", "24" if FULL else "4"))
RELATIVES = 40
HANG_SECONDS = 30

MUTATIONS = {
    "bound": [
        (r" < ", " <= "),
        (r" <= ", " < "),
        (r" >= ", " > "),
        (r" > ", " >= "),
        (r" - 1\b", ""),
    ],
    "barrier": [(r"\bbarrier\([^;]*;", ";")],
    "start": [(r" = 0(?=[;,])", " = 1"), (r"-INFINITY|-FLT_MAX", "0.0f")],
    "sign": [(r" \+ ", " - "), (r" - ", " + "), (r" \+= ", " -= ")],
}


def lines(op, *extents, **attrs):
    return lambda near: {"op": op, "tensors": {"x": [near(n) for n in extents]}, "attrs": attrs}


def product(near):
    m, n, k = near(128), near(128), near(64)
    return {"op": "matmul", "tensors": {"a": [m, k], "b": [k, n]}}


def layer_norm(near):
    length = near(512)
    tensors = {"x": [near(32), length], "weight": [length], "bias": [length]}
    return {"op": "layer_norm", "tensors": tensors}


def transposed_add(near):
    shape = [near(128), near(256)]
    return {"op": "add", "tensors": {"a": {"shape": shape, "order": [1, 0]}, "b": shape}}


def attention(near):
    queries, keys = [1, 2, near(64), 32], [1, 2, near(128), 32]
    tensors = {"q": queries, "k": keys, "v": keys}
    return {"op": "attention", "tensors": tensors, "attrs": {"causal": "bottom_right"}}


def pool(near):
    attrs = {"kernel": [3, 3], "stride": [2, 2], "padding": [1, 1]}
    return {"op": "avg_pool", "tensors": {"x": [1, 4, near(32), near(64)]}, "attrs": attrs}


# The variant, the kind of device, and the problems: the first has the extents as written.
SUBJECTS = {
    "sum_rows": ("rows", "gpu", lines("sum", 32, 2048, axis=1)),
    "softmax_held": ("held", "gpu", lines("softmax", 32, 1024)),
    "matmul_tiled": ("tiled", "gpu", product),
    "max_cpu": ("cpu", "cpu", lines("max", 64, 512, axis=1)),
    "argmin_columns": ("columns", "gpu", lines("argmin", 256, 128, axis=0)),
    "softmax_cpu": ("cpu", "cpu", lines("log_softmax", 32, 512)),
    "layer_norm_online": ("online", "gpu", layer_norm),
    "add_shared": ("shared", "gpu", transposed_add),
    "matmul_cpu": ("cpu", "cpu", product),
    "pool_window": ("window", "gpu", pool),
    "top_k_merging": ("merging", "gpu", lines("top_k", 4, 2048, k=8)),
    "attention_cpu": ("cpu", "cpu", attention),
}


def write_workload(path, make_case, draw):
    def near(extent):
        return extent - 4 * draw.randrange(max(1, extent // 16))

    cases = [make_case(lambda extent: extent), *(make_case(near) for _ in range(RELATIVES))]
    named = [{"name": str(at), **case} for at, case in enumerate(cases)]
    path.write_text(json.dumps({"version": 1, "cases": named}))


def function_bodies(source):
    """Each top-level function's name, and the span of its body."""
    bodies, depth, start = {}, 0, 0
    for brace in re.finditer(r"[{}]", source):
        depth += 1 if brace[0] == "{" else -1
        if brace[0] == "{" and depth == 1:
            head, start = source[start : brace.start()], brace.start()
        elif depth == 0:
            names = [
                name
                for name in re.findall(r"(\w+)\s*\(", head.rsplit(";", 1)[-1])
                if not re.match(r"__|reqd_", name)
            ]
            if names and head.rstrip().endswith(")"):
                bodies[names[0]] = (start, brace.end())
            start = brace.end()
    return bodies


def reachable_spans(source, kernels):
    bodies, reached = function_bodies(source), list(dict.fromkeys(kernels))
    for name in reached:
        called = re.findall(r"\w+", source[slice(*bodies[name])])
        reached += [
            other for other in dict.fromkeys(called) if other in bodies and other not in reached
        ]
    return [bodies[name] for name in reached]


def draw_mutants(source, kernels, draw):
    """Takes the kinds of mutation in turn, so that the rare ones are tried too."""
    spans = reachable_spans(source, kernels)
    ranked = []
    for kind, rules in MUTATIONS.items():
        sites = [
            (match.span(), replacement)
            for pattern, replacement in rules
            for span in spans
            for match in re.compile(pattern).finditer(source, *span)
        ]
        draw.shuffle(sites)
        ranked += [(rank, kind, site) for rank, site in enumerate(sites)]
    for _, kind, ((start, end), replacement) in sorted(ranked)[:MUTANTS]:
        before, after = source[start - 50 : start], source[end : end + 30]
        place = f"{kind}: {before}[{source[start:end]} -> {replacement}]{after}"
        yield " ".join(place.split()), source[:start] + replacement + source[end:]


def judge(command, path, source):
    path.write_text(source)
    try:
        done = subprocess.run([*command, path], capture_output=True, timeout=HANG_SECONDS)
    except subprocess.TimeoutExpired as hung:
        return ("harmful" if b"passed the gate" in (hung.stdout or b"") else "rejected as hung"), ""
    said = done.stdout.decode()
    assert done.returncode != 2, done.stderr
    if done.returncode != 0:
        return ("harmful" if "passed the gate" in said else "rejected as crashed"), said
    return said.splitlines()[-1].split(":")[0], said


@pytest.mark.parametrize("name", list(SUBJECTS)[: None if FULL else 3])
def test_no_harmful_mutant_passes_the_gate(name, tmp_path):
    variant, kind, make_case = SUBJECTS[name]
    draw = random.Random(name + os.environ.get("HONE_TEST_SEED", ""))
    write_workload(tmp_path / "w.json", make_case, draw)
    command = [JUDGE, tmp_path / "w.json", variant, kind]
    options, kernels, text = subprocess.check_output(command, text=True).split("\n", 2)
    preprocess = ["cpp", "-P", "-undef", "-nostdinc", *options.split()]
    source = subprocess.check_output(preprocess, input=text, text=True)
    assert judge(command, tmp_path / "kernel.cl", source)[0] == "harmless"
    start = function_bodies(source)[kernels.split()[0]][0] + 1
    idle = f"{source[:start]} return; {source[start:]}"
    assert judge(command, tmp_path / "kernel.cl", idle)[0] == "rejected by the check"

    outcomes, harmful = Counter(), []
    for place, mutant in draw_mutants(source, kernels.split(), draw):
        outcome, said = judge(command, tmp_path / "kernel.cl", mutant)
        outcomes[outcome] += 1
        if outcome == "harmful":
            harmful.append(f"{place}\n{said}")
    print(f"\n{name}: {json.dumps(outcomes)}")
    assert not harmful, "\n".join(harmful)
