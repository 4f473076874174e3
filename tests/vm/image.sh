#!/bin/sh
# Usage: image.sh DIRECTORY [RELEASE PACKAGES]
# Prints the path of the guest's disk image, after building it in DIRECTORY if it is not there.
# The guest comes from the host's own mirrors, and by default is the host's own release.
set -eu
PATH=$PATH:/usr/sbin:/sbin

# shellcheck source=/dev/null
. /etc/os-release
if [ "$ID $(uname -m)" != "debian x86_64" ]; then
    echo "The guest can only be built on Debian for x86-64." >&2
    exit 1
fi
release=${2:-$VERSION_CODENAME}
packages=${3:-$(dirname "$0")/packages.txt}

# Runs in mmdebstrap, with the new root as $1. This kernel boots from NVMe with no module or initrd.
# A guest that has kmod gets the modules too.
# shellcheck disable=SC2016
add_kernel='
    set -e
    export APT_CONFIG="$MMDEBSTRAP_APT_CONFIG"
    cd "$1/tmp"
    apt-get -qq download "$(apt-cache depends linux-image-cloud-amd64 | sed -n "s/.*Depends: //p")"
    dpkg-deb -x linux-image-*.deb .
    mv boot/vmlinuz-* ../vmlinuz
    if [ -x ../sbin/depmod ]; then
        find . -path "*/lib/modules" -prune -exec mv {} ../usr/lib \;
        chroot .. depmod "$(ls ../usr/lib/modules)"
    fi'

# Without root this needs a range in /etc/subuid and /etc/subgid, as ordinary accounts have.
bootstrap() {
    mode=unshare
    [ "$(id -u)" -ne 0 ] || mode=root
    settings=$(apt-config dump Acquire::http Acquire::https Acquire::Check-Valid-Until \
        Acquire::Check-Date)
    # shellcheck disable=SC2016
    "$(dirname "$0")/apt_sources.sh" "$release" |
        mmdebstrap --mode=$mode --variant=essential --aptopt="Acquire::Retries 3; $settings" \
        --include="$(grep -v '^#' "$packages" | paste -sd,)" \
        --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
        --customize-hook="$add_kernel" \
        --customize-hook='rm "$1"/etc/systemd/system/*.wants/*' \
        --customize-hook='chroot "$1" systemctl mask getty.target timers.target' \
        "$release" "$work/root.tar" -
}

make_disk() {
    mkdir "$work/root"
    truncate --size=2G "$work/disk"
    # shellcheck disable=SC2016
    fakeroot sh -ec 'tar -xf "$1/root.tar" -C "$1/root"
        mke2fs -q -t ext4 -O ^has_journal -d "$1/root" "$1/disk"' sh "$work"
}

mkdir -p "$1"
image=$1/$release-$(cat "$0" "$packages" | sha256sum | cut -c1-12).img

exec 9>"$1/lock"
flock 9
if [ ! -e "$image" ]; then
    work=$(mktemp -d "$1/work.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    trap 'exit 1' INT TERM
    echo "Building the guest's image, once: $image" >&2
    bootstrap >"$1/image.log" 2>&1 || { tail -n 30 "$1/image.log" >&2; exit 1; }
    make_disk >&2
    mv "$work/disk" "$image"
fi
echo "$image"
