#!/usr/bin/env bash
# Publishes one part of a release, from the folder that `npm run release` wrote. Each part takes only its own credential.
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

case $part in
image)
  registry
  buildah login --tls-verify="$tls" --username "$REGISTRY_USER" --password-stdin "$host" <<<"$REGISTRY_TOKEN"
  buildah manifest push --tls-verify="$tls" --all localhost/kubeneeds-release "docker://$image:$version"
  ;;
chart)
  registry
  helm registry login --plain-http="$plain" --username "$REGISTRY_USER" --password-stdin "$host" <<<"$REGISTRY_TOKEN"
  helm push --plain-http="$plain" "kubeneeds-chart-$version.tgz" "oci://${image%/*}/charts"
  ;;
npm)
  : "${NPM_TOKEN:?}"
  url=$(npm config get registry)
  url=${url%/}/
  # A pre-release must not become what `npm install kubeneeds` gets.
  if [[ $version == *-* ]]; then tag=next; else tag=latest; fi
  settings=$(mktemp)
  trap 'rm -f "$settings"' EXIT
  # npm expands the variable itself, so the token reaches neither the disk nor a command line.
  echo "${url#*:}:_authToken=\${NPM_TOKEN}" >"$settings"
  npm publish "./kubeneeds-$version.tgz" --userconfig "$settings" --registry "$url" --tag "$tag"
  ;;
github)
  if [[ $version == *-* ]]; then early=true; else early=false; fi
  gh release create "v$version" --verify-tag --generate-notes --prerelease="$early" ./*
  ;;
*)
  echo "$usage" >&2
  exit 2
  ;;
esac
