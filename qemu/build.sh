#!/bin/bash
# build.sh LINK: make LINK a symbolic link to QEMU with the virtual PMU, which is built once and cached.
set -euo pipefail
# shellcheck source=qemu/tree.sh
. "$(dirname "$0")/tree.sh"

(($# == 1)) || die "usage: $0 LINK"
link=$1
binary=$CACHE/qemu-vpmu-$(fingerprint "${SOURCES[@]}" "$HERE/hooks.patch" <(echo "${TREE##*/}"))

need qemu-system-data seabios
if [[ ! -x $binary ]]; then
    prepare_tree
    step "building QEMU with the virtual PMU" ninja -C "$TREE/build" -j "$(nproc)" qemu-system-x86_64
    cp "$TREE/build/qemu-system-x86_64" "$binary.new"
    mv "$binary.new" "$binary"
fi
mkdir -p "$(dirname "$link")"
ln -sfn "$binary" "$link.$$"
mv -T "$link.$$" "$link"
# make follows the link, and must find it no older than sources that a checkout has only touched.
touch "$binary"
