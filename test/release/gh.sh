#!/usr/bin/env bash
# Stands in for `gh release`. It keeps one release in $HOME/release, and fails the command that $GH_FAILS names.
set -eu
release=$HOME/release
[[ $2 != "${GH_FAILS:-}" ]]
case $2 in
view) cat "$release/draft" ;;
create) mkdir "$release" "$release/files" && echo "$3" >"$release/tag" && echo true >"$release/draft" ;;
# GitHub can be set to refuse any change to a published release.
upload) [[ $(<"$release/draft") == true && $4 == --clobber ]] && cp "${@:5}" "$release/files" ;;
edit) echo "${4#--draft=}" >"$release/draft" ;;
*) exit 2 ;;
esac
