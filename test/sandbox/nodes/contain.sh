#!/usr/bin/env bash
# Runs COMMAND in cgroups named NAME, and in new mount, PID, UTS, IPC and cgroup namespaces. The caller chooses the
# network namespace. When COMMAND ends or the standard input closes, kills all that is inside and removes the cgroups.
# The kernel closes the standard input however the caller dies, so this also cleans up after a SIGKILL.
# Usage: contain.sh NAME WRITABLE_FOLDER COMMAND...
set -euo pipefail
name=$1
shift

# The new cgroup in each hierarchy. It lies below the caller's, whose limits therefore still apply. In cgroup v2 a group
# with processes can have no children with controllers, so there it lies beside the caller's.
groups=()
while IFS=: read -r _ controllers own; do
  if [ -n "$controllers" ]; then
    mount=$(findmnt -rn -t cgroup -O "$controllers" -o TARGET | tail -1) || continue
    groups+=("$mount${own%/init}/$name")
  else
    mount=$(findmnt -rn -t cgroup2 -o TARGET | tail -1) || continue
    groups+=("$mount${own%/*}/$name")
  fi
done </proc/self/cgroup

remove() { [ ! -d "$1" ] || find "$1" -depth -type d -exec rmdir {} + 2>/dev/null; }

clean_up() {
  set +e
  # shellcheck disable=SC2046 # A list of process ids.
  { kill -KILL $(jobs -p) || true; wait; } 2>/dev/null
  for _ in {1..600}; do
    left=0
    for group in "${groups[@]}"; do
      remove "$group" && continue
      left=1
      # runc freezes a container for a moment, and a frozen process does not die.
      find "$group" -name freezer.state -exec sh -c 'for state; do echo THAWED >"$state"; done' - {} + 2>/dev/null
      xargs -r kill -KILL <"$group/init/cgroup.procs" 2>/dev/null
    done
    ((left)) || return
    sleep 0.1
  done
  echo "could not remove the cgroups named $name" >&2
}
trap clean_up EXIT

for group in "${groups[@]}"; do
  # If this script was itself killed in an earlier run, that run's empty cgroups are still here.
  for stale in "${group%/*}"/kubeneeds-sandbox-*; do [ -d "/proc/${stale##*-}" ] || remove "$stale" || true; done
  for new in "$group" "$group/init"; do
    mkdir "$new"
    # In cgroup v1 a new cpuset has no CPU and no memory, and takes no process.
    [ ! -f "$new/tasks" ] || [ ! -f "$new/cpuset.cpus" ] || for file in cpuset.{cpus,mems}; do
      cat "$new/../$file" >"$new/$file"
    done
  done
  # By default, all the programs in a cgroup together get the CPU share of a single thread outside it.
  [ ! -f "$group/cpu.shares" ] || echo 4096 >"$group/cpu.shares"
done

# The cgroup namespace takes its root from where the process is. The process then moves on to a leaf, for cgroup v2.
# shellcheck disable=SC2016 # The inner shell expands these.
enter='
  while [ "$1" != -- ]; do echo $$ >"$1/init/cgroup.procs"; shift; done
  exec unshare --mount --pid --uts --ipc --fork --kill-child "$@"'
(
  for group in "${groups[@]}"; do echo "$BASHPID" >"$group/cgroup.procs"; done
  exec setpriv --pdeathsig KILL unshare --cgroup sh -ec "$enter" - "${groups[@]}" -- bash "${0%/*}/mounts.sh" "$name" "$@"
) </dev/null &
cat <&0 >/dev/null &
wait -n
