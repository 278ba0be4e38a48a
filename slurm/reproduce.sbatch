#!/usr/bin/env bash
# One of N shares of the studies' runs. The same command goes on where it stopped.
#
#   sbatch --array=0-15 --gpus=1 reproduce.sbatch 16 --budget paper --data DIR
#
#SBATCH --job-name=ssd-reproduce
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
exec ssd-reproduce --shard "${SLURM_ARRAY_TASK_ID:?submit this with --array}/$1" "${@:2}"
