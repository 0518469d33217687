#!/bin/bash
# Tunes a workload on several GPUs under Slurm, and joins the results into one cache:
#
#   sbatch warm.sbatch workload.json hone.db
#
# Each task tunes its share of the keys into its own file, which no other machine writes. The file
# system must still grant locks, as SQLite needs. Submitting it again does only what remains.
#
#SBATCH --job-name=hone-warm
#SBATCH --ntasks=4
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=8
#SBATCH --time=01:00:00
set -euo pipefail

usage="usage: sbatch warm.sbatch WORKLOAD CACHE [TUNE-WARM OPTION...]"
workload=${1:?$usage}
cache=${2:?$usage}
shift 2

# What was tuned is worth keeping even if some case failed.
status=0
srun tune-warm "$workload" --shard auto --cache "$cache.shards/{shard}.db" "$@" || status=$?
tune-cache merge --cache "$cache" "$cache.shards"/*.db
exit "$status"
