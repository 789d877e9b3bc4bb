#!/usr/bin/env bats
# A name means one function of one build.

load helpers
load boot

# build_kernel OUTPUT SOURCE [FLAG...]: the example kernel, with another kernel.c and no build ID.
build_kernel() {
    local example=$ROOT/examples/kernel
    gcc -O2 -g -I"$ROOT/include" -I"$example" -ffreestanding -mcmodel=kernel -fno-pie -mno-red-zone -mgeneral-regs-only \
        -fno-stack-protector -fcf-protection=none -fno-omit-frame-pointer -nostdlib -static -T "$example/kernel.lds" \
        -Wl,--eh-frame-hdr,--build-id=none "${@:2}" "$example"/{board.c,start.S} "$ROOT/build/libbareperf.a" -o "$1"
}

run_kernel() {
    "$ROOT/examples/kernel/run.sh" qemu-vpmu Skylake-Client,check=off,pmu=on bareperf.log "$1"
}

# Trades the places of two functions of one size, and changes nothing else.
swapped() {
    sed '/^static.*_packets(void)/,/^}/{s/checksum_/@/; s/copy_/checksum_/; s/@/copy_/; s/70000/@/; s/30000/70000/; s/@/30000/}' "$1"
}

refuses() {
    run -2 --separate-stderr bareperf report --symbols "$1"
    says "$2"
}

@test "a kernel's symbols are checked by its build ID, or else by its code" {
    cp "$ROOT/examples/kernel/kernel.c" stated.c
    grep -v 'bp_set_image' stated.c >unstated.c
    for variant in 'stated.c -Wl,--build-id' stated.c unstated.c; do
        read -r source flag <<<"$variant"
        swapped "$source" >swapped.c
        build_kernel right.elf "$source" ${flag:+"$flag"}
        build_kernel wrong.elf swapped.c ${flag:+"$flag"}
        run_kernel right.elf
        run -0 --separate-stderr bareperf report --symbols right.elf
        [[ $output == *checksum_packets* && $output != *unverified* ]]
        refuses wrong.elf 'wrong.elf is of another build'
    done
    refuses /bin/ls /bin/ls
    refuses "$ROOT/build/bareperf" 'belongs to no code that was sampled'
    printf '\267' | dd of=right.elf bs=1 seek=18 conv=notrunc 2>/dev/null
    refuses right.elf 'another architecture'
}

@test "a kernel's other code is named by a second file, and dropped functions name nothing" {
    cat >user.S <<'END'
    .globl in_user
in_user: mov $50000, %ecx
again: dec %ecx
    jnz again
    ret
END
    gcc -nostdlib -static -Wl,-Ttext=0x10,-e,in_user,--build-id=none user.S -o user.elf
    cat >patch.sed <<'END'
/^ *checksum_packets();/a __asm__ volatile("movq %0, 0x10; movw $0xC3FC, 0x18; call *%1" : : "r"(0x75C9FF0000C350B9), "r"(0x10L) : "rcx", "memory");
END
    sed -f patch.sed "$ROOT/examples/kernel/kernel.c" >kernel.c
    build_kernel kernel.elf kernel.c -Wl,--gc-sections
    run_kernel kernel.elf
    folded --symbols kernel.elf --inline | grep -E '(^|;)0x1[57] '
    near "$(share in_user --symbols kernel.elf --symbols user.elf)" 33 2
    near "$(share checksum_packets --symbols kernel.elf --symbols user.elf)" 47 2
}

@test "a Multiboot kernel in a 32-bit file is named, and another's symbols are refused" {
    multiboot() {
        gcc -nostdlib -static -Wl,-Ttext=0x100000,--build-id=none,-n "$2" -o "$1.64" 2>/dev/null
        objcopy -O elf32-i386 "$1.64" "$1"
    }
    multiboot kernel "$PROGRAMS/multiboot.S"
    bareperf boot --limit 3 --kernel kernel --symbols kernel
    # The firmware has a share too, and a busy host gives few samples.
    holds "$(share busy) > 50 && $(share calm --symbols kernel.64) > 10"
    folded | grep '^kmain;busy '

    sed 's/^fn busy, 3/fn @, 1/; s/^fn calm, 1/fn busy, 3/; s/^fn @/fn calm/' "$PROGRAMS/multiboot.S" >other.S
    multiboot other other.S
    run -2 --separate-stderr bareperf boot --kernel kernel --symbols other
    says 'other is of another build than kernel'
    run -2 bareperf report --symbols other
}

# twins A B: two files that each have a static `work`, and run it for that many thousand rounds.
twins() {
    mkdir -p a b
    for part in "a $1" "b $2"; do
        printf '%s\n' "static __attribute__((noipa)) void work(void) { for (volatile int i = 0; i < ${part#* }000; i++); }" \
            "void run_${part% *}(void) { work(); }" >"${part% *}/part.c"
    done
    echo 'void run_a(void), run_b(void); int main(void) { run_a(); run_b(); }' >main.c
}

@test "static functions of one name are told apart by their files, whatever the linker calls them" {
    twins 300 100
    bareperf record -e instructions -c 2000 -o plain.log main.c a/part.c b/part.c 2>/dev/null
    bareperf record -e instructions -c 2000 -o lto.log --cflags -flto main.c b/part.c a/part.c 2>/dev/null
    for log in plain.log lto.log; do
        folded -i $log >stacks
        near "$(awk '/^work \(a.part.c\)/ { a = $NF } /^work \(b.part.c\)/ { b = $NF } END { print a / b }' stacks)" 3 0.2
    done
    run -0 bareperf diff --fail-above 50% plain.log lto.log
    [[ $output == *'work (a/part.c)'* && $output != *' new  '*MORE* ]]
    bareperf annotate -i plain.log 'work (b/part.c)' | grep 'i < 100000'

    cp a/part.c a.c
    cp b/part.c b.c
    bareperf record -e instructions -c 2000 main.c a.c b.c 2>/dev/null
    rm -r cache/bareperf/programs
    folded | grep '^work (b.c) '
}

@test "a clone is no new function to diff, nor is one that has gained a twin" {
    program() {
        printf '%s\n' "static __attribute__((noipa)) void work(void) __asm__(\"$1\");" \
            'static void work(void) { for (volatile int i = 0; i < 300000; i++); }' 'int main(void) { work(); }' >main.c
        bareperf record -e instructions -c 2000 -o "$2" main.c "${@:3}" 2>/dev/null
    }
    echo 'static __attribute__((used, retain)) void work(void) {}' >other.c
    program work.llvm.123 old.log
    program work.constprop.0.isra.0 clone.log
    program work twin.log other.c
    for log in clone.log twin.log; do
        run -0 bareperf diff old.log $log
        [[ $output == *'No difference'* && $(grep -c work <<<"$output") == 1 ]]
    done
}

@test "long names are kept, and a local label names only what is called" {
    long=$(printf 'x%.0s' {1..1500})
    cat >spin.S <<END
    .globl main
main: call _Z1500${long}v
    call helper
    xor %eax, %eax
    ret
    .type _Z1500${long}v, @function
_Z1500${long}v: mov \$100000, %ecx
first: loop first
    ret
helper: mov \$100000, %ecx
second: loop second
    ret
    .section .note.GNU-stack, "", @progbits
END
    bareperf record -e instructions -c 2000 spin.S 2>/dev/null
    near "$(share "$long()")" 50 3
    near "$(share helper)" 50 3
}

@test "annotate shows the recorded source or none" {
    echo 'int main(void) { for (volatile int old = 0; old < 300000; old++); }' >main.c
    bareperf record -e instructions main.c 2>/dev/null
    bareperf annotate main | grep 'old < 300000'
    sed -i s/old/edited/g main.c
    run -0 --separate-stderr bareperf annotate main
    [[ $output == *main.c:1* && $output != *edited* ]]
}

@test "a map gives the names that the PDB does" {
    clang --target=x86_64-unknown-windows -O2 -g -gcodeview -ffreestanding -c "$ROOT/tests/uefi/map_names.cpp" -o names.obj
    lld-link /subsystem:efi_application /entry:efi_main /debug /map names.obj /out:names.efi
    bareperf record names.efi 2>/dev/null
    folded --symbols names.map | grep -E 'efi_main;(long_(nested){100}|boot::Loader::read\(int\)) ' >from_map
    [[ $(wc -l <from_map) == 2 ]]
    folded --symbols names.pdb | grep -Ff from_map | cmp - from_map
}

@test "a frame that is larger than the copy of the stack ends in a marked cut" {
    efi beyond_window efi_application -mno-stack-arg-probe
    bareperf record -g beyond_window.efi 2>/dev/null
    folded --symbols beyond_window.pdb | grep ';spin ' >stacks
    [[ $(<stacks) =~ ^[^\;]*\;holder\;spin\ [0-9]+$ ]]
}

@test "the instances of a Rust generic stay apart, and diff joins them only if their hashes have changed" {
    instances() {
        cat >generic.c <<END
#define SPIN(name, hash, rounds) __attribute__((noipa)) void name(void) __asm__("_ZN1r4spin17h" hash "E"); \\
    void name(void) { long n = rounds; __asm__ volatile("1: dec %0; jnz 1b" : "+r"(n)); }
SPIN(one, "${2}123456789abcdef", $3)
SPIN(two, "${2}fedcba987654321", 5000000 - $3)
int main(void) { one(); two(); }
END
        bareperf record -e instructions -c 5000 -o "$1" generic.c 2>/dev/null
    }
    instances old a 1000000
    instances swapped a 4000000
    instances rebuilt b 1000000
    folded -i old | grep -x 'r::spin (ha1234567) [0-9]*'
    run -1 bareperf diff old swapped --fail-above 5%
    run -0 bareperf diff old rebuilt --fail-above 5%
    run -0 --separate-stderr bareperf annotate -i old _ZN1r4spin17hafedcba987654321E
    says 'r::spin (ha1234567) has samples too'
}
