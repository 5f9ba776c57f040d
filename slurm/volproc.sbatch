#!/usr/bin/env bash
# Runs volproc with one rank a GPU. Near the time limit it stops in order, requeues and continues.
#
#   sbatch volproc.sbatch job.toml                      one GPU
#   sbatch --ntasks=8 volproc.sbatch job.toml           eight, on as many nodes as that takes
#   sbatch --ntasks=4 --gpus-per-task=0 volproc.sbatch job.toml    none
#
# Flags before the script's name go to sbatch and override those below. The rest go to volproc.
#
#SBATCH --job-name=volproc
#SBATCH --ntasks=1
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=4
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@90
#SBATCH --requeue
#SBATCH --open-mode=append

# ---- Site settings. The other scripts submit this one, so this is their only place. ----
##SBATCH --account=ACCOUNT
##SBATCH --partition=PARTITION
# module load volproc
read -ra program <<<"${VOLPROC_PROGRAM:-volproc}" # Or "python3 -m volproc", for python steps.
launcher=${VOLPROC_LAUNCHER:-srun} # Or mpirun.
# export SLURM_MPI_TYPE=pmix # In place of the site's default. `srun --mpi=list` shows the choices.
most_requeues=${VOLPROC_MOST_REQUEUES:-50}
# ---- End of the site settings. ----

set -u

refuse() {
  echo "volproc.sbatch: $*" >&2
  exit 2
}

[[ ${SLURM_JOB_ID:-} ]] || refuse "this is a batch script; submit it: sbatch $0 JOB.toml"
(($#)) || refuse "no job file given; put it after the script's name"
path=$(command -v "${program[0]}") ||
  refuse "${program[0]} is not on PATH; add it there, or load it in this script's site settings"
program[0]=$path
if ((${SLURM_NTASKS_PER_NODE:-0} > SLURM_NTASKS)); then
  echo "volproc.sbatch: warning: only $SLURM_NTASKS rank(s) run; give the total with --ntasks" >&2
fi

# Either would hide GPUs: a task's zero overrides --gres, and mpirun starts one task a node, which
# must see all of the job's GPUs there. From Slurm 23.11, --gpus-per-task also sets SLURM_TRES_BIND.
if [[ ${SLURM_GPUS_PER_TASK:-} == 0 || $launcher == mpirun ]]; then
  unset SLURM_GPUS_PER_TASK SLURM_TRES_PER_TASK SLURM_TRES_BIND
fi

# Slurm prints a default that the site has not set as "none" or "(null)", by version.
site_has_mpi_default() {
  scontrol show config |
    awk '$1 == "MpiDefault" && $3 !~ /^(none|\(null\))?$/ { set = 1 } END { exit !set }'
}

case $launcher in
srun)
  # Without an MPI plugin, srun starts ranks that cannot find each other.
  [[ ${SLURM_MPI_TYPE:-} ]] || site_has_mpi_default || export SLURM_MPI_TYPE=pmix
  # Since Slurm 22.05, srun does not inherit the job's cores a task.
  command=(srun --ntasks="$SLURM_NTASKS" --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}")
  ;;
mpirun) command=(mpirun -np "$SLURM_NTASKS" --bind-to none) ;;
*) refuse "VOLPROC_LAUNCHER is '$launcher'; set it to srun or mpirun" ;;
esac
command+=("${program[@]}")

# submit-array says how many shards there are. Otherwise the array's own range does.
array_shard() {
  local step=${SLURM_ARRAY_TASK_STEP:-1} first=${SLURM_ARRAY_TASK_MIN:?}
  local count=${SLURM_ARRAY_TASK_COUNT:?}
  if [[ ${VOLPROC_SHARDS:-} ]]; then
    echo "$SLURM_ARRAY_TASK_ID/$VOLPROC_SHARDS"
  elif ((SLURM_ARRAY_TASK_MAX - first == (count - 1) * step)); then
    echo "$(((SLURM_ARRAY_TASK_ID - first) / step))/$count"
  else
    refuse "an array with gaps would pass over inputs; give a range, such as --array=0-7"
  fi
}

# These come first, so that the caller's own --report or --shard wins.
if [[ $1 != synth && $1 != bench ]]; then
  if [[ $1 == convert ]]; then # A command's name must stand before its options.
    command+=(convert)
    shift
  fi
  command+=(--report "volproc-$SLURM_JOB_ID.json")
  if [[ ${SLURM_ARRAY_TASK_ID:-} ]]; then
    shard=$(array_shard) || exit
    command+=(--shard "$shard")
  fi
fi

# Slurm signals this shell alone. Both launchers pass SIGUSR1 on to the ranks.
warned='' child=''
trap 'warned=yes; [[ ! $child ]] || kill -USR1 "$child" 2>/dev/null' USR1
# A cancelled job's ranks get SIGTERM themselves, and the shell stays while they stop.
trap : TERM
"${command[@]}" "$@" &
child=$!
while kill -0 "$child" 2>/dev/null; do
  wait "$child" # Each trap interrupts it.
done
wait "$child"
status=$?
child=''

# A rank that the warning finds before it listens dies of it. That run continues all the same.
[[ $warned && $status == $((128 + $(kill -l USR1))) ]] && status=75
# An array's own number would mean all of its tasks. A cancelled job is no longer RUNNING.
job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}
if ((status == 75)) && [[ $(squeue --noheader --jobs="$job" --format=%T) == RUNNING ]]; then
  if ((${SLURM_RESTART_COUNT:-0} >= most_requeues)); then
    echo "volproc.sbatch: not requeued after $most_requeues times; submit it with more --time" >&2
  elif ! scontrol requeue "$job"; then
    echo "volproc.sbatch: could not requeue; submit the same command again to continue" >&2
  fi
fi
exit "$status"
