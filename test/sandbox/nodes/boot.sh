#!/usr/bin/env bash
# Boots one node inside contain.sh, and ends when one of its programs does.
# Usage: boot.sh NODE_FOLDER LOG_FOLDER KUBELET KUBE_PROXY ADDRESS
set -euo pipefail
(($$ == 1)) || { echo "only contain.sh may run this script" >&2 && exit 2; }
folder=$1 logs=$2 kubelet=$3 proxy=$4 address=$5

mount --bind "$folder/disk" /var/lib
mount --bind "$logs" /var/log
mount --bind /dev/null /dev/kmsg

# The kubelet insists on these values, and would set them for the whole machine. It is shown plain files instead.
pretend() {
  echo "$2" >"/run/${1//\//.}"
  mount --bind "/run/${1//\//.}" "/proc/sys/$1"
}
pretend vm/overcommit_memory 1
pretend vm/panic_on_oom 0
pretend kernel/panic 10
pretend kernel/panic_on_oops 1
pretend kernel/keys/root_maxkeys 1000000
pretend kernel/keys/root_maxbytes 25000000
# The kubelet tells a reboot by this.
pretend kernel/random/boot_id "$(</proc/sys/kernel/random/uuid)"
# The mounts are private by now, so sharing them reaches the node's containers and not the host.
mount --make-rshared /

echo 1 >/proc/sys/net/ipv4/ip_forward
echo 1 >/proc/sys/net/bridge/bridge-nf-call-iptables

containerd --config "$folder/containerd.toml" &>>/var/log/containerd.log &
containerd=$!
"$proxy" --config "$folder/kube-proxy.json" &>>/var/log/kube-proxy.log &
until [ -S /run/containerd/containerd.sock ]; do kill -0 "$containerd" && sleep 0.05 || exit; done

# After a power cut containerd listens before it has recovered its state, and a kubelet that calls it then exits.
run_kubelet() {
  until "$kubelet" --config "$folder/kubelet.json" --kubeconfig "$folder/kubelet.kubeconfig" --node-ip "$address"; do
    [[ $(tail -n 1 /var/log/kubelet.log) == *"server is not initialized yet"* ]] || return
  done
}
run_kubelet &>>/var/log/kubelet.log &
wait -n
