#!/bin/bash
# fetch.sh DIR: put QEMU 10.0's source in DIR/source, and a meson that is new enough in DIR/meson if the
# source has none of its own. QEMU_SRC names an unpacked copy to use instead of a download.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../scripts/lib.sh"

SUITE=trixie
RELEASE=https://download.qemu.org/qemu-10.0.3.tar.xz

# The machine's own entry for Debian's main archive.
debian_archive() {
    local uri
    # shellcheck disable=SC2016 # apt expands the field
    uri=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' 'Component: main' |
        head -n 1)
    [[ $uri ]] && echo "$uri"
}

# A private apt state leaves the system's sources and lists untouched.
from_debian() {
    local uri=$1 keyring=/usr/share/keyrings/debian-archive-keyring.gpg
    local apt=(apt-get -qq -oDir::Etc::SourceParts=- -oDir::Etc::SourceList="$PWD/sources.list"
        -oDir::State::Lists="$PWD/lists" -oDir::Cache="$PWD/cache" -oAPT::Sandbox::User="$(id -un)"
        -oAPT::Architectures="$(dpkg --print-architecture)" -oAcquire::Languages=none)
    mkdir -p lists/partial cache
    printf '%s [signed-by=%s] %s %s main\n' deb "$keyring" "$uri" $SUITE deb-src "$keyring" "$uri" $SUITE \
        >sources.list
    "${apt[@]}" update --error-on=any &&
        "${apt[@]}" source --download-only --only-source qemu &&
        "${apt[@]}" download meson/$SUITE &&
        dpkg-source --no-copy -x qemu_10.0*.dsc ../source &&
        dpkg -x meson_*.deb ../meson
}

from_release() {
    mkdir ../source
    curl -fsSL "$RELEASE" | tar -xJ -C ../source --strip-components=1 --exclude='*/roms/*/*'
}

mkdir -p "$1/download"
if [[ ${QEMU_SRC:-} ]]; then
    grep -qs '^10\.0\.' "$QEMU_SRC/VERSION" || die "QEMU_SRC=$QEMU_SRC is not the source of QEMU 10.0"
    step "copying QEMU from $QEMU_SRC" cp -a "$QEMU_SRC/." "$1/source"
elif grep -qsx 'ID=debian' /etc/os-release; then
    need dpkg-dev debian-archive-keyring xz-utils
    uri=$(debian_archive) || die "apt knows no Debian archive: run apt-get update, or set QEMU_SRC"
    (cd "$1/download" && step "fetching QEMU 10.0 from Debian 13" from_debian "$uri")
else
    need curl ca-certificates xz-utils python3-tomli
    (cd "$1/download" && step "fetching $RELEASE" from_release)
fi
rm -rf "$1/download"
