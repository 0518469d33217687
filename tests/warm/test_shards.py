"""Splitting a workload between launchers' tasks."""

import os
from pathlib import Path

import pytest
import slurm

SBATCH_EXAMPLE = Path(os.environ["HONE_SOURCE_DIR"]) / "examples/cluster/warm.sbatch"
MPIRUN = "mpirun --allow-run-as-root --oversubscribe --bind-to none -n 2"


def names(hone, *flags, **env):
    return [case["name"] for case in hone.warm("work.json", "--dry-run", *flags, **env)["cases"]]


def test_shards_split_the_keys_and_keep_a_keys_cases_together(hone):
    hone.write_workload(1000, 10, 1008, 100, 10000)
    assert names(hone, "--shard", "0/2") == ["n1000", "n1008", "n100"]
    assert names(hone, "--shard", "1/2") == ["n10", "n10000"]
    assert names(hone, "--shard", "5/6") == []
    assert names(hone, "--shard", "auto", SLURM_PROCID="1", SLURM_NTASKS="2") == ["n10", "n10000"]
    assert names(hone, "--shard", "auto", PMI_RANK="1", PMI_SIZE="2") == ["n10", "n10000"]


def test_every_mark_in_the_caches_name_stands_for_the_shard(hone):
    hone.warm("work.json", "--shard", "11/12", "--cache", "node{shard}/{shard}.db")
    assert (hone.folder / "node11/11.db").exists()


def test_a_shard_with_no_cache_named_writes_its_own_file(hone):
    hone.warm("work.json", "--shard", "1/2", HONE_CACHE="")
    assert len(hone.stored_ids("hone-shard-1.db")) == 1


def test_the_sbatch_example_under_mpirun_tunes_each_key_in_one_shard(hone):
    srun = hone.folder / "srun"
    srun.write_text(f'#!/bin/sh\nexec {MPIRUN} "$@"\n')
    srun.chmod(0o755)
    hone.write_workload(10, 100, 1000)
    path = f"{hone.folder}{os.pathsep}{hone.env['PATH']}"
    hone.run("bash", SBATCH_EXAMPLE, "work.json", "cache.db", *hone.plugin, PATH=path)

    shards = [hone.stored_ids(f"cache.db.shards/{rank}.db") for rank in range(2)]
    assert [len(shard) for shard in shards] == [2, 1]
    assert hone.stored_ids() == sorted(shards[0] + shards[1])
    assert hone.warm("work.json")["trials"] == 0


@pytest.mark.skipif(os.environ.get("HONE_TEST_FULL") != "1", reason="starts Slurm: only in --full")
def test_the_sbatch_example_under_slurm_tunes_each_key_in_one_shard(hone):
    hone.write_workload(10, 100, 1000, 10000, 100000)
    submit = ["sbatch", "--wait", "--output=job.log", SBATCH_EXAMPLE, "work.json", "cache.db"]
    with slurm.cluster(hone.folder / "slurm") as variables:
        hone.run(*submit, *hone.plugin, "--budget=2", **variables)

    shards = [hone.stored_ids(f"cache.db.shards/{rank}.db") for rank in range(4)]
    assert [len(shard) for shard in shards] == [2, 1, 1, 1]
    assert hone.stored_ids() == sorted(sum(shards, []))
