#!/usr/bin/env bash
# Starts the run in DIR, or goes on with it. Tasks that take turns carry a run past the time limit.
#
#   sbatch --array=0-9%1 --gpus-per-node=4 train.sbatch DIR flagship --data geom.ssdpack --gpus 4
#
#SBATCH --job-name=ssd-train
#SBATCH --nodes=1
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
out=$1
if [ -e "$out/checkpoint.safetensors" ]; then
  set -- "$@" --resume
fi
# With exec, Slurm's SIGTERM reaches ssd, and the job lasts until it has saved.
exec ssd train --out "$@"
