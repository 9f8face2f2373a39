#!/usr/bin/env bash
# The first process in contain.sh's namespaces. Puts the host's files and kernel settings out of reach, and runs COMMAND.
# Usage: mounts.sh HOSTNAME WRITABLE_FOLDER COMMAND...
set -euo pipefail
(($$ == 1)) || { echo "only contain.sh may run this script" >&2 && exit 2; }
name=$1 folder=$2
shift 2

hierarchies=$(findmnt -rn -t cgroup,cgroup2 -o TARGET,FSTYPE,FS-OPTIONS | sort -u)

mount --bind "$folder" "$folder"
mount -o remount,bind,ro /
mount -t tmpfs -o mode=755 run /run

# Fresh mounts show this network namespace's devices, and this cgroup as the root.
umount --lazy /sys
mount -t sysfs -o ro sysfs /sys
grep -q '^/sys/fs/cgroup ' <<<"$hierarchies" || mount -t tmpfs -o mode=755 cgroups /sys/fs/cgroup
while read -r target type options; do
  mkdir -p "$target"
  # shellcheck disable=SC2001 # Only the host's first mount may name a release agent.
  mount -t "$type" -o "$(sed 's/,release_agent=[^,]*//' <<<"$options")" "$type" "$target"
  if [ "$type" = cgroup2 ]; then
    for controller in $(<"$target/cgroup.controllers"); do echo "+$controller" >"$target/cgroup.subtree_control"; done
  else
    # Programs look for cpu and cpuacct by name, where they are mounted together as cpu,cpuacct.
    [[ $target != *,* ]] || for alias in $(tr , ' ' <<<"${target##*/}"); do ln -s "$target" "${target%/*}/$alias"; done
  fi
done <<<"$hierarchies"

# Of the kernel's settings, only those under net belong to a namespace.
mount -t proc proc /proc
echo "$name" >/proc/sys/kernel/hostname
for settings in /proc/sys/*; do [ "$settings" = /proc/sys/net ] || mount --bind -o ro "$settings" "$settings"; done

exec "$@"
