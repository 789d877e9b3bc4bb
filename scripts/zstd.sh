#!/usr/bin/env bash
# Usage: zstd.sh LINK NEWLIB. Builds zstd's decompressor for the target once, and points LINK at the folder with its
# archive, headers and licence. The distribution's own libzstd.a will not do: it uses the red zone, and its stack
# protector needs thread-local storage. ZSTD_SRC names an unpacked copy of the source to use instead of a download.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=scripts/debian.sh
source "$(dirname "$0")/debian.sh"

SUITE=trixie
RELEASE=https://github.com/facebook/zstd/releases/download/v1.5.7/zstd-1.5.7.tar.gz

link=$1 newlib=$(realpath "$2")
cross=${CROSS:-x86_64-linux-gnu-}
name=zstd-$(fingerprint "$0" <(echo "${ZSTD_SRC:-}"))
[[ -z ${ZSTD_SRC:-} ]] || ZSTD_SRC=$(realpath "$ZSTD_SRC")

abi=(-fPIE -mno-red-zone -fno-stack-protector -fcf-protection=none -U_FORTIFY_SOURCE -fno-omit-frame-pointer)
# One plain C decoder of each kind, which is still far faster than any serial line.
features=(-DZSTD_DISABLE_ASM -DDYNAMIC_BMI2=0 -DHUF_FORCE_DECOMPRESS_X1 -DZSTD_FORCE_DECOMPRESS_SEQUENCES_SHORT
    -DZSTD_NO_INTRINSICS -DZSTD_LEGACY_SUPPORT=0 -DZSTD_TRACE=0 -DZSTD_STRIP_ERROR_STRINGS)

fetch() {
    mkdir source
    if [[ ${ZSTD_SRC:-} ]]; then
        cp -a "$ZSTD_SRC"/{lib,LICENSE} source
    elif grep -qsx 'ID=debian' /etc/os-release; then
        debian_open_suite $SUITE deb-src &&
            apt-get "${APT[@]}" source --download-only --only-source libzstd &&
            tar -xf libzstd_*.orig.tar.xz -C source --strip-components=1
    else
        curl -fsSL "$RELEASE" | tar -xz -C source --strip-components=1
    fi
}

build() {
    fetch &&
        "${cross}gcc" -c -O2 -ffunction-sections -fdata-sections "${abi[@]}" "${features[@]}" \
            -nostdinc -isystem "$newlib/include" -isystem "$("${cross}gcc" -print-file-name=include)" \
            source/lib/common/{entropy_common,error_private,fse_decompress,xxhash,zstd_common}.c source/lib/decompress/*.c &&
        "${cross}ar" rcs kept/libzstd.a ./*.o &&
        cp source/LICENSE source/lib/{zstd,zstd_errors}.h kept
}

if [[ ! -d $CACHE/$name && -z ${ZSTD_SRC:-} ]]; then
    if grep -qsx 'ID=debian' /etc/os-release; then
        need debian-archive-keyring xz-utils
    else
        need curl ca-certificates
    fi
fi
debian_cached "$name" "building zstd's decompressor" build
ln -sfn "$CACHE/$name" "$link"
