#!/bin/bash
# build.sh LINK: make LINK a symbolic link to QEMU with the virtual PMU, which is built once and cached.
set -euo pipefail
# shellcheck source=qemu/tree.sh
. "$(dirname "$0")/tree.sh"

(($# == 1)) || die "usage: $0 LINK"
link=$1
binary=$CACHE/qemu-vpmu-$(fingerprint "${SOURCES[@]}" "$HERE"/{hooks.patch,devices.mak} <(echo "${TREE##*/}"))

# keep_notices FOLDER: the licence, and the name of the source, which an installation has to give.
keep_notices() {
    local source=$TREE/source
    mkdir -p "$1.new"
    cp "$source"/{LICENSE,COPYING,COPYING.LIB} "$1.new"
    if [[ -f $source/debian/changelog ]]; then
        sed -n "1s/^qemu (\(.*\)).*/Debian's source package qemu \1/p" "$source/debian/changelog"
    else
        echo "QEMU $(<"$source/VERSION")"
    fi >"$1.new/origin"
    rm -rf "$1"
    mv "$1.new" "$1"
}

need qemu-system-data seabios
if [[ ! -x $binary || ! -d $binary.notices ]]; then
    prepare_tree
    step "building QEMU with the virtual PMU" ninja -C "$TREE/build" -j "$(nproc)" qemu-system-x86_64
    cp "$TREE/build/qemu-system-x86_64" "$binary.new"
    mv "$binary.new" "$binary"
    keep_notices "$binary.notices"
fi
mkdir -p "$(dirname "$link")"
ln -sfn "$binary" "$link.$$"
mv -T "$link.$$" "$link"
# make follows the link, and must find it no older than sources that a checkout has only touched.
touch "$binary"
