#!/usr/bin/env bash
# Publishes one part of a release, from the folder that `npm run release` wrote. Each part takes only its own credential.
# A part can be run again: it finishes what an earlier run left, and replaces no published image, package or release.
set -euo pipefail

usage="usage: publish.sh image|chart|npm|github FOLDER"
part=${1:?$usage}
version=$(cd "$(dirname "$0")/../.." && node --print 'require("./package.json").version')
cd "${2:?$usage}"
sha256sum --check --quiet SHA256SUMS
[[ -f kubeneeds-$version.tgz ]] || { echo "$2 holds no release of $version" >&2; exit 1; }

# As with Docker, only a registry on loopback is spoken to without TLS.
registry() {
  : "${IMAGE:?is REGISTRY/OWNER/NAME}" "${REGISTRY_USER:?}" "${REGISTRY_TOKEN:?}"
  image=${IMAGE,,}
  host=${image%%/*}
  tls=true plain=false
  if [[ $host =~ ^(localhost|127\.0\.0\.1)(:[0-9]+)?$ ]]; then tls=false plain=true; fi
}

published() {
  echo "$part: $version is already published"
  exit 0
}

case $part in
image)
  registry
  buildah login --tls-verify="$tls" --username "$REGISTRY_USER" --password-stdin "$host" <<<"$REGISTRY_TOKEN"
  # A second build has another digest, and a published tag must go on meaning the same image.
  if buildah pull --tls-verify="$tls" --policy=always "docker://$image:$version" &>/dev/null; then published; fi
  buildah manifest push --tls-verify="$tls" --all localhost/kubeneeds-release "docker://$image:$version"
  ;;
chart)
  registry
  helm registry login --plain-http="$plain" --username "$REGISTRY_USER" --password-stdin "$host" <<<"$REGISTRY_TOKEN"
  helm push --plain-http="$plain" "kubeneeds-chart-$version.tgz" "oci://${image%/*}/charts"
  ;;
npm)
  tarball=./kubeneeds-$version.tgz
  there=$(npm view "kubeneeds@$version" dist.shasum 2>/dev/null) || there=
  if [[ $(sha1sum <"$tarball") == "$there  -" ]]; then published; fi
  if [[ -n $there ]]; then
    echo "npm has other files as kubeneeds@$version, and never replaces a version; release a new one" >&2
    exit 1
  fi
  # A pre-release must not become what `npm install kubeneeds` gets.
  if [[ $version == *-* ]]; then tag=next; else tag=latest; fi
  # In the workflow, npm 11.5.1 or later trades the job's identity for a short-lived token.
  npm publish "$tarball" --tag "$tag" || {
    echo "npm must have this workflow as the package's trusted publisher: see Releasing in CONTRIBUTING.md" >&2
    exit 1
  }
  ;;
github)
  if [[ $version == *-* ]]; then early=true; else early=false; fi
  # The release stays a draft until it has every file.
  case $(gh release view "v$version" --json isDraft --jq .isDraft 2>/dev/null) in
  false) published ;;
  true) ;;
  *) gh release create "v$version" --draft --verify-tag --generate-notes --prerelease="$early" ;;
  esac
  gh release upload "v$version" --clobber ./*
  gh release edit "v$version" --draft=false
  ;;
*)
  echo "$usage" >&2
  exit 2
  ;;
esac
