#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets $stderr
load helpers
load stick

@test "a USB stick with no UART and no display keeps its result, and the variables nothing" {
    bareperf image -o stick.img record -g "${SPLIT[@]}"
    /sbin/sfdisk --verify stick.img | grep 'No errors'
    boot "${STOCK[@]}" -smp 2
    logged 'there is no UART, so the firmware'
    run -0 --separate-stderr bareperf report -i stick.img
    says 'boot services were up, with interrupts masked'
    bareperf annotate -i stick.img seventy | grep -E 'sub|dec'
    near "$(share seventy -i stick.img)" 70 10
    # A variable's name is UTF-16.
    tr -d '\0' <vars.fd >variables
    grep -a BootOrder variables
    run -1 grep -aiE 'bareperf|@bp|seventy' variables
}

@test "image refuses what cannot work, and loses no earlier image" {
    run -2 --separate-stderr bareperf image info
    says 'needs -o FILE'
    run -2 --separate-stderr bareperf image -o stick.img stat --model zen4 demo
    says 'no option --model on a stick'
    run -2 --separate-stderr bareperf image -o stick.img report
    says "a stick cannot run 'report'"
    run -2 --separate-stderr bareperf image -o stick.img --uart com2,baud=1000000
    says 'cannot make 1000000 baud'
    run -2 --separate-stderr bareperf image -o stick.img --avoid hpet,pet info
    says "and not 'pet'"
    run -2 --separate-stderr bareperf image -o stick.img --efi "$PROGRAMS/loop.S"
    says 'not a UEFI image'
    run -2 --separate-stderr bareperf image -o stick.img stat -e ls_dispatch.ld_dispatch,cylces demo
    says "unknown event 'cylces'"
    run -2 --separate-stderr bareperf image -o stick.img bench --mem 4M --node 1
    says 'nothing is measured'
    run -2 --separate-stderr bareperf image -o stick.img bench --node 1 -fixed_counters
    says 'so give that too'
    cp "$PROGRAMS/loop.S" .
    run -2 --separate-stderr bareperf image -o loop.S stat loop.S
    says 'will not write loop.S'
    [ ! -e stick.img ]

    bareperf image -o stick.img info
    run -2 --separate-stderr bareperf report -i stick.img
    says 'no bareperf.log on it'
    mcopy -i stick.img@@1M loop.S ::/bareperf.armed
    run -2 --separate-stderr bareperf report -i stick.img
    says 'start the machine once more'
    cp stick.img first.img
    bareperf image -o stick.img
    cmp first.img stick.img.old
}

@test "image takes the events of any vendor and any kind of core" {
    for events in ls_dispatch.ld_dispatch cpu_atom/cycles/ '{cycles,br_inst_retired.near_taken}:k'; do
        bareperf image -o stick.img record -e "$events" demo
    done
}

@test "image never writes to a device" {
    run -2 --separate-stderr bareperf image -o /dev/null
    says 'another device'
    # Major 0 is no device's, so a write could not reach anything.
    mknod disk b 0 0 || skip "only root can make a device node"
    ln -s disk link
    run -2 --separate-stderr bareperf image -o link
    says 'it is a disk'
}

@test "the images are valid for firmware that enforces W^X" {
    for image in "$ROOT"/build/bareperf{,-dxe}.efi; do
        llvm-readobj --file-headers --sections "$image" >headers
        grep IMAGE_DLL_CHARACTERISTICS_NX_COMPAT headers
        grep 'SectionAlignment: 4096' headers
        awk '/Section {/ { sections++; rights = 0 }
            /IMAGE_SCN_MEM_(WRITE|EXECUTE)/ && ++rights == 2 { exit 1 }
            /VirtualAddress:/ && $2 !~ /000$/ { exit 1 }
            END { if (!sections) exit 1 }' headers
    done
}
