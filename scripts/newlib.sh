#!/usr/bin/env bash
# Usage: newlib.sh LINK. Builds newlib once, and points LINK at the folder with its include/, lib/ and licence.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

link=$1
cross=${CROSS:-x86_64-linux-gnu-}
prefix=$CACHE/newlib-$(fingerprint "$0" <(echo "${NEWLIB_SRC:-}"))

# The firmware interrupts on our stack, hence no red zone. Frame pointers let a stack walk pass through libc.
# __OBSOLETE_MATH=0 chooses the newer exp, log, pow, sinf and cosf, which are the ones that glibc has.
cflags="-O2 -g -fPIE -ffreestanding -mno-red-zone -fno-stack-protector -fcf-protection=none -fno-omit-frame-pointer \
-ffunction-sections -fdata-sections -U_FORTIFY_SOURCE -D_CLOCKS_PER_SEC_=1000000 -DHAVE_NANOSLEEP \
-DHAVE_BLKSIZE -D__OBSOLETE_MATH=0 -Wa,--noexecstack -w"

build() {
    local source=$work/source
    mkdir "$source"
    if [[ -n ${NEWLIB_SRC:-} ]]; then
        [[ -f $NEWLIB_SRC/newlib/configure ]] || die "NEWLIB_SRC=$NEWLIB_SRC has no newlib/configure"
        step "copying newlib from $NEWLIB_SRC" cp -a "$NEWLIB_SRC/." "$source"
        chmod -R u+w "$source"
    else
        step "unpacking newlib" tar -C "$source" --strip-components=1 -xf /usr/src/newlib/newlib-*.tar.xz
    fi
    # On x86-64 a va_list parameter is already a pointer. newlib takes its address, and so crashes on "%1$d".
    sed -i '/get_arg (/s/&ap,/(va_list *) ap,/' "$source"/newlib/libc/stdio/vf{,w}{print,scan}f.c
    # One fwrite() to a line-buffered stream is then one write up to its last newline, and not one a line.
    sed -i '1i #define _GNU_SOURCE
        s/nl = memchr (/nl = memrchr (/' "$source/newlib/libc/stdio/fvwrite.c"
    # A prompt shows before standard input waits. It is so for a file too, or counts would depend on the terminal.
    sed -i 's/if (fp->_flags & (__SLBF | __SNBF))/if (fp->_file == 0 || fp->_flags \& (__SLBF | __SNBF))/' \
        "$source/newlib/libc/stdio/refill.c"
    # drand48() spends most of its time in three calls of ldexp().
    sed -i -E 's/ldexp ?\((\(double\) xseed\[.\]), (-[0-9]+)\)/\1 * 0x1p\2/' "$source/newlib/libc/stdlib/erand48.c"
    # longjmp(place, 0) must make setjmp() return 1.
    # shellcheck disable=SC2016 # the dollars are the assembler's
    sed -i -E 's/movq\s+rsi, rax/cmpl $1, esi; adcl $0, esi; movl esi, eax/' "$source/newlib/libc/machine/x86_64/setjmp.S"
    # The archives get installed, so neither their debug information nor their assertions may name the cache.
    local unnamed="-fdebug-prefix-map=$work/build=. -fdebug-prefix-map=$source=. -fmacro-prefix-map=$source=."
    mkdir "$work/build"
    cd "$work/build"
    unset MAKEFLAGS DESTDIR CPPFLAGS # the caller's are meant for bareperf
    step "configuring newlib" "$source/newlib/configure" --host=x86_64-elf --build="$(uname -m)-linux-gnu" \
        --prefix="$work/install" --disable-multilib --disable-newlib-supplied-syscalls \
        --enable-newlib-io-long-long --enable-newlib-io-long-double --enable-newlib-io-c99-formats \
        --enable-newlib-io-pos-args --disable-newlib-multithread --disable-dependency-tracking \
        CC="${cross}gcc -nostdinc -isystem $("${cross}gcc" -print-file-name=include)" \
        AR="${cross}ar" RANLIB="${cross}ranlib" AS="${cross}as" READELF="${cross}readelf" \
        CFLAGS="$cflags $unnamed" CCASFLAGS="-Wa,--noexecstack $unnamed"
    step "building newlib" make -j "$(nproc)"
    step "installing newlib" make install
    cp "$source/COPYING.NEWLIB" "$work/install/x86_64-elf"
    mv "$work/install/x86_64-elf" "$prefix"
}

lock newlib
if [[ ! -d $prefix ]]; then
    [[ -n ${NEWLIB_SRC:-} ]] || need newlib-source xz-utils
    work=$(realpath "$(mktemp -d "$CACHE/newlib-work.XXXXXX")")
    trap 'rm -rf "$work"' EXIT
    (build)
fi
mkdir -p "$(dirname "$link")"
ln -sfn "$prefix" "$link"
