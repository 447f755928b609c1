#!/bin/sh
#SBATCH --job-name=armlock-grade
#SBATCH --requeue
# One task of a job array from 1 to N. Usage: sbatch --array=1-N shard.sbatch OUT SUBMISSIONS [OPTIONS OF grade]
# A task that is requeued, or submitted again, resumes its shard.
set -eu
output_directory=$1
shift
exec armlock grade "$@" --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT" \
  --jobs "${SLURM_CPUS_PER_TASK:-1}" --out "$output_directory/shards/$SLURM_ARRAY_TASK_ID" --resume
