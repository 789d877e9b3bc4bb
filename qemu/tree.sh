# shellcheck shell=bash
# The QEMU tree in the cache, shared by build.sh and lint.sh. It is kept, so that an edit rebuilds only itself.

HERE=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=scripts/lib.sh
. "$HERE/../scripts/lib.sh"

SOURCES=("$HERE"/*.[ch] "$HERE/meson.build")
CONFIGURE=(
    --python=/usr/bin/python3 --target-list=x86_64-softmmu --enable-tcg --enable-trace-backends=nop
    --without-default-features --enable-vvfat --enable-qcow1
    --without-default-devices --with-devices-x86_64=vpmu
    --disable-download --disable-fdt --disable-install-blobs --disable-werror
    --disable-debug-info --disable-qom-cast-debug --disable-stack-protector
    # The executable gets installed, so its assertions must not name the cache.
    --extra-cflags=-ffile-prefix-map=@TREE@/=
    # The distribution's ROMs, wherever the executable is.
    --prefix=/usr --disable-relocatable --firmwarepath=/usr/share/qemu:/usr/share/seabios
)
TREE=$CACHE/qemu-tree-$(fingerprint <(echo "${CONFIGURE[*]} ${QEMU_SRC:-}"))
export PYTHONPATH=$TREE/meson/usr/lib/python3/dist-packages

# Bring the tree's patch, devices and sources up to date, touching only what differs.
update_sources() {
    local file target=$TREE/source/target/i386/vpmu applied=$TREE/applied.patch
    local devices=$TREE/source/configs/devices/x86_64-softmmu/vpmu.mak
    if ! cmp -s "$HERE/hooks.patch" "$applied"; then
        # Until this ends, the tree is in no state to be used again.
        mv "$TREE/fetched" "$TREE/patching"
        [[ ! -e $applied ]] || patch -s -R -p1 -d "$TREE/source" <"$applied"
        patch -s -p1 -d "$TREE/source" <"$HERE/hooks.patch" >&2 || die "qemu/hooks.patch does not fit this QEMU"
        cp "$HERE/hooks.patch" "$applied"
        mv "$TREE/patching" "$TREE/fetched"
    fi
    cmp -s "$HERE/devices.mak" "$devices" || cp "$HERE/devices.mak" "$devices"
    mkdir -p "$target"
    for file in "${SOURCES[@]}"; do
        cmp -s "$file" "$target/${file##*/}" || cp "$file" "$target"
    done
}

# Fetch, patch and configure, as far as that is not done yet. The tree stays locked until the script ends.
prepare_tree() {
    need gcc libc6-dev make patch pkg-config ninja-build libglib2.0-dev zlib1g-dev \
        python3 python3-venv python3-setuptools python3-pip
    lock qemu
    if [[ ! -e $TREE/fetched ]]; then
        rm -rf "$TREE"
        "$HERE/fetch.sh" "$TREE"
        touch "$TREE/fetched"
    fi
    update_sources
    if [[ ! -e $TREE/configured ]]; then
        rm -rf "$TREE/build"
        mkdir "$TREE/build"
        # The caller's compiler and flags may be meant for the target.
        step "configuring QEMU" env -C "$TREE/build" -u CC -u CFLAGS -u CPPFLAGS -u LDFLAGS -u MAKEFLAGS \
            ../source/configure "${CONFIGURE[@]/@TREE@/"$(realpath "$TREE")"}"
        touch "$TREE/configured"
    fi
}
