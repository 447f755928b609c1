#!/bin/sh
# Grades a class as a Slurm job array, then merges the shards into OUT/merged. Prints the id of the merging job.
# `armlock` must be on PATH, and every path on a file system that the nodes share.
set -eu
[ $# -ge 4 ] || { echo "Usage: $0 SHARDS OUT SUBMISSIONS SUITE [OPTIONS OF grade]" >&2; exit 2; }
shard_count=$1 output_directory=$2 submissions=$3 suite=$4
shift 4

# A complete result moves to OUT/previous/N, and the new shards reuse its unchanged episodes. Without one, they resume.
mkdir -p "$output_directory"
previous_count=0
while [ -d "$output_directory/previous/$((previous_count + 1))" ]; do previous_count=$((previous_count + 1)); done
if grep -qs '^  "complete": true' "$output_directory/merged/run.json"; then
  previous_count=$((previous_count + 1))
  mkdir -p "$output_directory/previous"
  mv "$output_directory/merged" "$output_directory/previous/$previous_count"
  rm -rf "$output_directory/shards"
else
  rm -rf "$output_directory/merged"
fi
[ "$previous_count" -eq 0 ] || set -- --from "$output_directory/previous/$previous_count" "$@"

array_job_id=$(sbatch --parsable --array="1-$shard_count" --cpus-per-task=2 --mem=2G \
  --output="$output_directory/shard-%a.log" "$(dirname "$0")/shard.sbatch" \
  "$output_directory" "$submissions" --suite "$suite" "$@")
# The merge job runs whatever the tasks' exit statuses, because it reports each shard that is missing or unfinished.
sbatch --parsable --job-name=armlock-merge --dependency="afterany:${array_job_id%%;*}" --mem=1G \
  --output="$output_directory/merge.log" /dev/stdin "$output_directory" <<'JOB'
#!/bin/sh
exec armlock merge "$1"/shards/* --out "$1/merged"
JOB
