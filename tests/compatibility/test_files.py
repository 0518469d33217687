"""Files of the first release read as they did then. Neither they nor these values may change."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent
CACHE_FIXTURES = HERE.parent / "cache/fixtures"
X = [[1, 9, 3], [-4, -6, -5]]

# Each case's output: its type, shape, strides and offset.
OUTPUTS = {
    "swept_f16_N6_A-1": ("f16", [4, 1], [1, 1], 0),
    "swept_f16_N6_A0x1": ("f16", [1, 1], [1, 1], 0),
    "swept_bf16_N6_A-1": ("bf16", [4, 1], [1, 1], 0),
    "swept_bf16_N6_A0x1": ("bf16", [1, 1], [1, 1], 0),
    "view": ("f16", [1, 1], [1, 1], 0),
    "from_file": ("i32", [2, 1], [1, 1], 0),
    "given_output": ("f32", [1, 3], [6, 2], 1),
    "argmax": ("i64", [2, 1], [1, 1], 0),
    "argmin": ("i64", [1, 1], [1, 1], 0),
    "in_place": ("f32", [2, 3], [3, 1], 0),
    "log_softmax": ("f32", [2, 3], [3, 1], 0),
    "add": ("f32", [2, 3], [3, 1], 0),
    "combine": ("f32", [1, 1, 4, 8], [32, 32, 8, 1], 0),
    "channels_last": ("f32", [2, 3, 4, 2], [24, 1, 6, 3], 0),
    "matmul": ("f32", [2, 4], [4, 1], 0),
    "attention_Cnone": ("f32", [1, 2, 3, 4], [24, 12, 4, 1], 0),
    "attention_Ctop_left": ("f32", [1, 2, 3, 4], [24, 12, 4, 1], 0),
    "attention_Cbottom_right": ("f32", [1, 2, 3, 4], [24, 12, 4, 1], 0),
    "block_sparse": ("f32", [1, 1, 64, 8], [512, 512, 8, 1], 0),
    "video": ("f32", [1, 1, 64, 8], [512, 512, 8, 1], 0),
}


def view(tensor):
    return tensor["dtype"], tensor["shape"], tensor["strides"], tensor["offset"]


@pytest.fixture(scope="module")
def cases(script):
    (script.folder / "files").mkdir()
    shutil.copy(HERE / "workload1.json", script.folder / "files")
    np.save(script.folder / "files/x.npy", X)
    listed = script.json("tune-bench files/workload1.json --list --output-json -")
    return {case["name"]: case for case in listed["cases"]}


def test_a_workload_gives_the_same_cases(cases):
    assert {name: view(case["outputs"]["y"]) for name, case in cases.items()} == OUTPUTS
    assert cases["swept_f16_N6_A0x1"]["tags"] == ["short", "backward"]
    assert view(cases["view"]["inputs"]["x"]) == ("f16", [2, 3], [8, 2], 5)
    assert view(cases["channels_last"]["inputs"]["x"]) == ("f32", [2, 3, 6, 5], [90, 1, 15, 3], 0)
    assert cases["in_place"]["outputs"]["y"]["alias"] == "x"
    assert cases["block_sparse"]["inputs"]["blocks"]["dtype"] == "i32"
    assert cases["matmul"]["attrs"] == {"alpha": 0.5, "beta": 2}


def test_operands_keep_the_order_in_which_calls_by_name_give_them(cases):
    orders = {case["op"]: " ".join(case["inputs"]) for case in cases.values()}
    assert {op: order for op, order in orders.items() if order != "x"} == {
        "add": "a b",
        "vsa_combine": "coarse sparse gate",
        "matmul": "a b c",
        "attention": "q k v mask",
        "block_sparse_attention": "q k v blocks kv_sizes",
        "video_sparse_attention": "q k v gate q_sizes kv_sizes",
    }


def test_a_workload_runs_on_its_data(script, cases):
    script.run("tune-bench files/workload1.json --case from_file --untuned --save saved")
    assert np.load(script.folder / "saved/from_file/x.npy").tolist() == X
    assert np.load(script.folder / "saved/from_file/y.npy").tolist() == [[9], [-4]]


@pytest.mark.parametrize("adding", ["merge version1.db", "import version1.json"])
def test_a_cache_and_an_export_keep_every_value(script, adding):
    command, name = adding.split()
    shutil.copy(CACHE_FIXTURES / name, script.folder)
    script.run(f"tune-cache {adding} --binaries --cache {command}.db")
    now = script.json(f"tune-cache export - --binaries --cache {command}.db")
    then = json.loads((CACHE_FIXTURES / "version1.json").read_text())
    for table in then.keys() - {"format", "version"}:
        assert [{column: row[column] for column in then[table][0]} for row in now[table]] == then[
            table
        ]
