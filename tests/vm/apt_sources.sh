#!/bin/sh
# Usage: apt_sources.sh RELEASE
# Prints the lines of sources.list for that Debian release, on the host's own mirrors.
set -eu

# shellcheck source=/dev/null
. /etc/os-release
# shellcheck disable=SC2016 # these are apt's variables
apt-get indextargets --no-release-info --format 'deb $(REPO_URI) $(RELEASE) $(COMPONENT)' |
    grep -E " ($VERSION_CODENAME|stable)(-updates|-security)? main\$" |
    sed -E "s/ [a-z]+(-[a-z]+)? main\$/ $1\\1 main/" | sort -u
