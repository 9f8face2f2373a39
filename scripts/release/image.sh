#!/usr/bin/env bash
# Builds the image for amd64 and arm64, as the manifest list localhost/kubeneeds-release in buildah's store.
# Then it runs the one for this machine, so that an image which cannot start is never published.
# Arguments go to `buildah build`, as in: image.sh --build-arg=BASE_IMAGE=IMAGE
set -euo pipefail
cd "$(dirname "$0")/../.."

list=localhost/kubeneeds-release
# The build is plain JavaScript, and the last stage runs no command. So one native build serves both, with no emulator.
buildah build --target=build --tag=localhost/kubeneeds-build "$@" .
build=$(buildah from --pull-never localhost/kubeneeds-build)
containers=("$build")
trap 'buildah rm "${containers[@]}" >/dev/null' EXIT
files=$(buildah mount "$build")

# An earlier run's images must not end up in this release.
buildah manifest rm "$list" &>/dev/null || true
for arch in amd64 arm64; do
  buildah build --platform="linux/$arch" --build-context="build=$files" --manifest="$list" "$@" .
done

image=$(buildah from --pull-never "$list")
containers+=("$image")
inside() { buildah run "$image" -- "$@"; }
inside kubeneeds --version | grep -Fx "$(node --print 'require("./package.json").version')"
inside kubeneeds lint -f - <<<'{apiVersion: v1, kind: Pod, metadata: {annotations: {kubeneeds.io/needs: nodes}}}'
# The gate's modules and libraries load only when it serves.
inside node /opt/kubeneeds/dist/server/gate.js
