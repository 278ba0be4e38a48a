#!/usr/bin/env bash
# One of N shards of `ssd generate`, written to DIR/I-of-N.sdf.gz. Refused inputs go to DIR/I-of-N.failed.
# A task that is cancelled leaves .partial files, and continues them when it is requeued or submitted again.
#
#   sbatch --array=0-15 generate.sbatch 16 INPUT DIR [OPTIONS]
#
#SBATCH --job-name=ssd-generate
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
# N is not read from the array, so that one task can be submitted again by itself.
shards=$1 input=$2 out=$3
shard=${SLURM_ARRAY_TASK_ID:?submit this with --array}
name=$out/$shard-of-$shards
mkdir -p "$out"
exec ssd generate "$input" --shard "$shard/$shards" -o "$name.sdf.gz" --failed "$name.failed" --resume "${@:4}"
