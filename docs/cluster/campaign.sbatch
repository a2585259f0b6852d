#!/bin/sh
# A ClosureX campaign under Slurm; ../scaling.md explains it. Submit it from a folder that all nodes
# share, with the arguments of `closurex fuzz`. Options of sbatch override the ones below.
#
#   sbatch --ntasks=8 campaign.sbatch -V 82800 -i seeds -- ./program @@
#
#SBATCH --job-name=closurex
#SBATCH --ntasks=2
#SBATCH --cpus-per-task=4
#SBATCH --time=24:00:00
#SBATCH --requeue
#SBATCH --open-mode=append

out=${OUT_DIR:-out}

# Each task is a rank. One that fails must not end the others.
srun --label --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit=0 --wait=0 \
  closurex fuzz -o "$out" --no-triage "$@"
fuzzed=$?

closurex fuzz -o "$out" --only-triage "$@" || exit
exit "$fuzzed"
