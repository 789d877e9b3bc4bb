# shellcheck shell=bash
# Build and run the scripted guest in guest/, whose main.c lists the commands.

# shellcheck source=scripts/lib.sh
. scripts/lib.sh

build_guest() {
    command -v x86_64-linux-gnu-gcc >/dev/null || need gcc
    x86_64-linux-gnu-gcc -O1 -Wall -Wextra -Wconversion -Werror -ffreestanding -nostdlib -static -fno-pic \
        -fno-stack-protector -mno-red-zone -mgeneral-regs-only -Wa,--noexecstack \
        -Wl,-Ttext=0x100000,--nmagic,--no-warn-rwx-segments,--build-id=none \
        -o "$BATS_FILE_TMPDIR/guest64" tests/vpmu/guest/{start.S,workloads.S,main.c}
    # QEMU's Multiboot loader takes only 32-bit files.
    x86_64-linux-gnu-objcopy -O elf32-i386 "$BATS_FILE_TMPDIR/guest64" "$BATS_FILE_TMPDIR/guest"
}

# guest MODEL[,PROPERTY...] SCRIPT...: print the script's results on one line.
guest() {
    local words status=0
    words=$(tests/qemu.sh "$1" -smp 1 -m 128 -debugcon stdio -device isa-debug-exit,iobase=0xf4 \
        -kernel "$BATS_FILE_TMPDIR/guest" -append "${*:2}" 2>&1 </dev/null) || status=$?
    ((status == 1)) || words+="status-$status"
    echo "${words% }"
}

# expect RESULTS MODEL SCRIPT...
expect() {
    local want=$1 got
    shift
    got=$(guest "$@")
    [[ $got == "$want" ]] || {
        printf 'on %s\nexpected: %s\n     got: %s\n' "$1" "$want" "$got"
        return 1
    }
}
