#!/bin/sh
# Usage: unpack.sh RELEASE PACKAGE DIRECTORY
# Unpacks one package of another Debian release, from the host's own mirrors.
set -eu

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial" "$3"
"$(dirname "$0")/../../vm/apt_sources.sh" "$1" | grep " $1 main" >"$work/sources.list"

apt() {
    apt-get -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=/nonexistent \
        -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work" -o Dir::State::Status=/dev/null \
        -o APT::Architectures=amd64 -o APT::Sandbox::User="$(id -un)" -o Acquire::Retries=3 "$@"
}

(cd "$work" && apt update && apt download "$2")
dpkg-deb -x "$work"/*.deb "$3"
