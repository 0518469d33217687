"""Drivers as they are: see pose.c."""

import os
from pathlib import Path

import pytest

SOURCE = Path(os.environ["HONE_SOURCE_DIR"])
FULL = os.environ.get("HONE_TEST_FULL") == "1"
MESA = "Card (chip, LLVM 15.0.6, DRM 3.49, 6.1.0-{}-amd64)"


@pytest.mark.parametrize("limit", ["32", "128"] if FULL else ["32"])
def test_a_smaller_group_serves_where_kernels_allow_less_than_the_device(machine, limit):
    workload = SOURCE / ("tests/bench/every_operator.json" if FULL else "examples/quickstart.json")
    pose = {"POSE_GPU": "256", "POSE_KERNEL_GROUP": limit}
    machine.run("tune-bench", workload, "--untuned", "--iterations=1", **pose)
    assert machine.errors == ""


@pytest.mark.parametrize(("variant", "limit"), [("rows", "128"), ("shared", "32")])
def test_a_search_goes_on_to_a_group_that_the_kernel_allows(machine, variant, limit):
    pose = {"POSE_GPU": "256", "POSE_KERNEL_GROUP": limit}
    assert machine.warm_sum("--budget=0.1", f"--variant={variant}", **pose)["variant"] == variant
    assert machine.sum("strict", **pose) == "hit"


def test_a_narrowed_winner_serves_from_stored_binaries(machine):
    pose = {"POSE_GPU": "256", "POSE_KERNEL_GROUP": "32"}
    machine.warm_sum("--budget=0.1", "--variant=plain", **pose)
    stored = machine.sql("select program from binaries")
    assert machine.sum("strict", **pose) == "hit"
    assert machine.sql("select program from binaries") == stored


def test_each_of_several_launches_counts_at_the_hosts_price(machine):
    """The device's clock sees only the gaps between them, which are one fewer."""
    tensors = {"coarse": [1, 1, 2, 8], "sparse": [1, 1, 8, 8]}
    workload = machine.workload({"op": "vsa_combine", "tensors": tensors, "attrs": {"block": 4}})
    pose = {"POSE_GPU": "256", "POSE_SLOW_LAUNCH": "3000"}
    found = machine.json("tune-warm", workload, "--budget=0.1", "--variant=unfused", **pose)
    assert found["cases"][0]["median_us"] >= 2 * 3000


def test_a_default_that_is_wrong_here_never_serves_and_is_checked_once(machine):
    for checks in (2, 0):
        assert machine.sum("cached", POSE_MISCOMPILE="cpu", HONE_LOG="info") == "miss"
        assert "the variant cpu failed its check on this device" in machine.errors
        assert machine.errors.count("before its first use") == checks


def test_a_borrowed_or_older_winner_is_checked_too(machine):
    machine.warm_sum("--budget=0.1", "--variant=cpu", POSE_NAME=MESA.format(17))
    broken = {"POSE_NAME": MESA.format(18), "POSE_MISCOMPILE": "cpu"}
    assert machine.sum("cached", "64 2000", **broken) == "miss"
    assert machine.sum("strict", **broken) == "miss"


def test_a_call_fails_if_every_kernel_is_wrong(machine):
    assert "failed its check on this device" in machine.sum("cached", POSE_MISCOMPILE="")


def test_a_name_that_drifts_is_the_same_device_under_a_new_driver(machine):
    machine.warm_sum(POSE_NAME=MESA.format(17))
    assert machine.sum("strict", POSE_NAME=MESA.format(18)) == "hit"
    machine.run("tune-warm", "--stale", "--budget=0.1", POSE_NAME=MESA.format(18))
    listed = machine.json("tune-cache", "list")
    assert [entry["device"] for entry in listed] == ["Card (chip)"] * 2
    assert "6.1.0-18" in listed[0]["driver"]
    assert "6.1.0-17" in listed[1]["driver"]


@pytest.mark.parametrize(
    ("name", "variable", "models"),
    [
        (
            "QUALCOMM Adreno(TM)",
            "POSE_VERSION",
            ["OpenCL 2.0 Adreno(TM) 640", "OpenCL 3.0 Adreno(TM) 740"],
        ),
        ("gfx1100", "POSE_BOARD", ["Radeon RX 7900 XTX", "Radeon PRO W7900"]),
    ],
)
def test_models_that_share_a_name_are_told_apart(machine, name, variable, models):
    # Without its model, the device is named as the first release named it.
    machine.warm_sum("--budget=0.1", "--cache=old.db", POSE_NAME=name)
    assert (
        machine.sum("strict", HONE_CACHE="old.db", POSE_NAME=name, **{variable: models[0]}) == "hit"
    )
    machine.warm_sum(POSE_NAME=name, **{variable: models[0]})
    assert models[0][-3:] in machine.sum("strict", POSE_NAME=name, **{variable: models[1]})


def test_a_strict_miss_says_what_differs(machine):
    machine.warm_sum(POSE_UNITS="4")
    assert "with 4 compute units, and this device has 3" in machine.sum("strict", POSE_UNITS="3")


def test_a_name_that_is_not_utf8_makes_the_round_trip(machine):
    name = os.fsdecode(b"Gr\xe4fik")
    machine.warm_sum(POSE_NAME=name)
    machine.run("tune-cache", "export", "all.json")
    machine.run("tune-cache", "import", "all.json", "--cache=copy.db")
    assert machine.sum("strict", HONE_CACHE="copy.db", POSE_NAME=name) == "hit"

    exported = machine.folder / "all.json"
    exported.write_bytes(exported.read_bytes().replace(b"Gr?fik", b"Gr\xe4fik"))
    machine.run("tune-cache", "import", "all.json", "--cache=raw.db")


def test_a_dead_clock_gives_way_to_the_hosts(machine):
    assert machine.warm_sum(POSE_DEAD_CLOCK="1")["median_us"] > 1
    assert machine.errors.count("host's clock") == 1


def test_out_of_resources_is_out_of_memory_and_bars_nothing(machine):
    assert machine.sum("tune", "256 4096", POSE_SMALL_MEMORY=str(4 << 20)) == "miss"
    assert machine.warm_sum("--budget=3", POSE_NO_RESOURCES="cpu")["variant"] != "cpu"
    assert machine.sql("SELECT count(*) FROM trials WHERE status NOT IN ('passed', 'dropped')") == [
        (0,)
    ]


def test_attention_fits_a_small_stack(machine):
    tensors = dict.fromkeys("qkv", (1, 2, 70, 256))
    workload = machine.workload({"op": "attention", "tensors": tensors})
    machine.run("sh", "-c", f"ulimit -s 512 && exec tune-bench {workload} --untuned --iterations=1")
    assert machine.errors == ""


def test_a_driver_that_fails_to_load_is_not_called_missing(machine):
    (machine.folder / "broken.icd").write_text("libno-such-driver.so\n")
    said = machine.run("driven-app", status=1, OCL_ICD_VENDORS=str(machine.folder))
    assert "failed to load" in said
    assert "libno-such-driver.so" in said
