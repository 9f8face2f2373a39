#!/usr/bin/env bash
# Assembles a small base image from this machine's files, so that the Dockerfile can be built with no registry.
# Usage: base.sh NODE_BINARY IMAGE_NAME
set -euo pipefail

node=$(realpath "$1")
container=$(buildah from scratch)
root=$(buildah mount "$container")
umask 022
mkdir -p "$root"/{bin,etc,root,tmp,usr/bin,usr/local/bin,usr/local/lib}

# Each library goes where the program looks for it.
add() {
  install -D "$1" "$root$2"
  ldd "$1" | grep -o '/[^ ]*' | while read -r library; do install -D "$library" "$root$(realpath -s "$library")"; done
}

add /bin/sh /bin/sh
for tool in cat chmod cp date env grep head id ln ls mkdir mv rm sed sleep stat touch tr; do add "$(type -P "$tool")" "/usr/bin/$tool"; done
add "$node" "$node"
[ -e "$root/usr/local/bin/node" ] || ln -s "$node" "$root/usr/local/bin/node"
cp -r "$(dirname "$(realpath "$(type -P npm)")")/.." "$root/usr/local/lib/npm"
ln -s ../lib/npm/bin/npm-cli.js "$root/usr/local/bin/npm"

# npm in the image reaches the registry as it does here.
cafile=$(npm config get cafile)
if [ -f "$cafile" ]; then
  cp "$cafile" "$root/etc/npm-ca.crt"
  buildah config --env npm_config_cafile=/etc/npm-ca.crt "$container"
fi
buildah config --env PATH=/usr/local/bin:/usr/bin:/bin --env HOME=/root \
  --env "npm_config_registry=$(npm config get registry)" "$container"
buildah commit --quiet --rm "$container" "$2"
