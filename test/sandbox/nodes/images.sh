#!/usr/bin/env bash
# Builds images with no registry, each into an OCI layout OUTPUT/NAME. images.ts runs it in new mount and PID namespaces,
# with an empty folder as HOME.
# Usage: images.sh bases DEBIAN_FOLDER NODE_BINARY OUTPUT
#        images.sh build BASES_FOLDER DOCKERFILE CONTEXT NAME OUTPUT
set -euo pipefail
(($$ == 1)) || { echo "only images.ts may run this script" >&2 && exit 2; }
umask 022
output=${*: -1}

# buildah keeps a cache in /var/lib, wherever its store is.
mount -t tmpfs scratch /var/lib
settings=$HOME/.config/containers
mkdir -p "$settings"
echo '{"default": [{"type": "insecureAcceptAnything"}]}' >"$settings/policy.json"
printf '[storage]\ndriver = "vfs"\ngraphroot = "%s/graph"\nrunroot = "%s/run"\n' "$HOME" "$HOME" >"$settings/storage.conf"
export BUILDAH_ISOLATION=chroot CONTAINERS_STORAGE_CONF=$settings/storage.conf TMPDIR=$HOME

# buildah misreads a path with a colon, so it is given only a name.
save() { (cd "$output" && buildah push --quiet "localhost/$1" "oci:$1"); }

case $1 in
bases)
  container=$(buildah from scratch)
  root=$(buildah mount "$container")
  busybox=$(find "$2" -type f -path '*bin/busybox')
  install -D "$busybox" "$root/bin/busybox"
  for applet in $("$busybox" --list); do [ "$applet" = busybox ] || ln -s busybox "$root/bin/$applet"; done
  mkdir -p "$root"/{etc,root,tmp}
  chmod 1777 "$root/tmp"
  printf 'root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n' >"$root/etc/passwd"
  buildah config --env PATH=/bin --cmd sh "$container"
  buildah commit --quiet "$container" localhost/busybox

  install "$2/usr/bin/tini-static" "$root/bin/tini"
  buildah config --user 65535:65535 --cmd "tini -- sleep 2147483647" "$container"
  buildah commit --quiet "$container" localhost/pause

  bash test/image/base.sh "$3" localhost/node
  for name in busybox pause node; do save "$name"; done
  ;;
build)
  for name in busybox node; do buildah tag "$(cd "$2" && buildah pull --quiet "oci:$name")" "localhost/$name"; done
  buildah build --pull-never --build-arg BASE_IMAGE=localhost/node --file "$3" --tag "localhost/$5" "$4"
  save "$5"
  ;;
esac
