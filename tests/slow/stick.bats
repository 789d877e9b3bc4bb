#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2030,SC2031 # bats sets $stderr, and each test is a shell of its own
load ../commands/helpers
load ../commands/stick
load ../commands/boot

# second_port TABLE: sets $SECOND_PORT to a UART at 0x2f8 that the file TABLE names. COM1 is there too.
second_port() {
    SECOND_PORT=(-serial file:first -serial file:second -acpitable "sig=$1,rev=2,data=$1")
}

# A target whose listener takes nothing for three seconds of each job.
PAUSING="exec:sh -c 'echo \$\$ >listener; exec socat - UNIX-CONNECT:line' |
    { sed -u /@bp/q; kill -STOP \$(cat listener); sleep 3; kill -CONT \$(cat listener); cat; }"

@test "a PCI serial card carries a job's results, and a host's jobs, even to a listener that pauses" {
    bareperf image -o stick.img --uart pci --serial-only record -g "${SPLIT[@]}"
    boot "${STOCK[@]}" -chardev file,id=card,path=bareperf.log -device pci-serial,chardev=card
    near "$(share seventy)" 70 10
    run -1 logged ''
    run -0 bareperf report
    [[ $output != *'boot services'* ]]

    bareperf image -o stick.img --uart pci:00:07.0,offset=8,baud=57600
    start "${STOCK[@]}" -chardev socket,id=card,path=line,server=on,wait=off -device pci-serial-2x,addr=7,chardev2=card
    await test -S line
    run -0 --separate-stderr bareperf stat --target 'exec:socat - UNIX-CONNECT:line' -e task-clock demo 100
    says task-clock
    bareperf record -g --target "$PAUSING" demo 20000
}

@test "the UART that SPCR or DBG2 names comes before COM1" {
    bareperf image -o stick.img --serial-only info
    { bytes 0 4 && port_address 0x2f8 && bytes 0 6 && bytes 7 22; } >SPCR
    # A USB debug port, and then a 16550.
    device() { bytes 0 1 && bytes 34 2 && bytes 1 9 && bytes "$1" 6 && bytes 22 4 && port_address "$2"; }
    { bytes 44 4 && bytes 2 4 && device 0x8002 0x3f8 && device 0x8000 0x2f8; } >DBG2
    for table in SPCR DBG2; do
        second_port $table
        boot "${VPMU[@]}" "${SECOND_PORT[@]}"
        grep -a 'NMI timer:' second
        run -1 grep -a 'NMI timer:' first
    done
}

@test "a UART that is named in vain, a bad job and a read-only disk are each explained" {
    bareperf image -o stick.img --uart com3 --serial-only bench -asm nop -e instructions
    boot "${VPMU[@]}"
    run -0 --separate-stderr bareperf report -i stick.img
    says 'no UART answers at port 0x3e8'
    says 'instructions: 1.00'

    printf 'info\nlist\n' >job
    on_stick mcopy -o job ::/EFI/BOOT/bareperf.job
    boot "${VPMU[@]}"
    logged 'bareperf.job has more than one command'

    bareperf image -o stick.img info
    DRIVE=,readonly=on boot "${VPMU[@]}" -serial file:line
    grep -a 'NMI timer:' line
    grep -a 'not saved in bareperf.log' line
}

@test "a host's jobs travel by the firmware's serial protocol, even to a listener that pauses" {
    bareperf image -o stick.img --uart firmware
    start "${VPMU[@]}" -serial unix:line,server=on,wait=off
    await test -S line
    export BAREPERF_TARGET='exec:socat - UNIX-CONNECT:line'
    run -0 --separate-stderr bareperf stat -x, -e instructions "$PROGRAMS/loop.S" 1
    [ "$(column instructions 1)" = 2000007 ]
    run -1 --separate-stderr bareperf stat "$PROGRAMS/mishaps.c" overflow
    says 'stack overflow'
    bareperf record --target "$PAUSING" -e instructions demo 2000
    bareperf report | grep 'boot services were up'
}

# type_until TEXT KEY...: nothing tells when the prompt is there, and what is typed before it may be lost.
type_until() {
    until logged "$1"; do
        kill -0 "${helpers[-1]}"
        press ret "${@:2}" ret
    done
}

# The first job takes the timer over, so the second shows that the keyboard still works afterwards.
types_two_jobs() {
    await test -S monitor
    type_until 'Profile of cpu-clock' r e c o r d spc minus shift-c 1 spc d e m o spc 9 9 9
    type_until 'NMI timer:' i n f o
}

# A USB keyboard is polled from the firmware's timer, so it works only if that is put back after each job.
@test "a laptop takes commands from its keyboard, and keeps the screen until a key is pressed" {
    bareperf image -o stick.img info
    start "${STOCK[@]}" -device VGA -device usb-kbd -M i8042=off
    await logged 'NMI timer:'
    sleep 1
    kill -0 "${helpers[-1]}"
    press spc
    wait "${helpers[-1]}"

    bareperf image -o stick.img
    start "${STOCK[@]}" -device VGA -device usb-kbd -M i8042=off -smp 2
    types_two_jobs
}

@test "a firmware that ticks from the PIT gets it back after a job that used it" {
    fetch_old_firmware
    bareperf image -o stick.img
    cp "$OLD_OVMF/OVMF_VARS.fd" old-vars.fd
    CODE=$OLD_OVMF/OVMF_CODE.fd VARS=old-vars.fd start "${STOCK[@]}" -device VGA -device usb-kbd -M i8042=off,hpet=off -smp 2
    types_two_jobs
}

@test "it works with no legacy timer, with RAM above 4 GiB and with five-level paging" {
    bareperf image -o stick.img record -e instructions -c 20011 --cpu 1 "${SPLIT[@]}"
    boot "${VPMU[@]}" -smp 2 -M pit=off,hpet=off,pic=off -m 6G
    near "$(share seventy -i stick.img)" 70 2

    bareperf image -o stick.img record "${SPLIT[@]}"
    boot "${STOCK[@]}" -M pit=off
    near "$(share seventy -i stick.img)" 70 10

    LINK_FLAG=/base:0x10000000 driver_rom five_levels 0
    local large=("${STOCK[@]}" -m 6G -serial file:line -device 'pci-testdev,romfile=five_levels.rom')
    bareperf image -o stick.img stat --cpu 1 "$PROGRAMS/paging.c"
    boot "${large[@]}" -smp 2
    logged '5 levels, heap above 4 GiB'
    # With one CPU, as OVMF wakes the others at the exit, and does not know of the fifth level.
    bareperf image -o stick.img --serial-only stat "$PROGRAMS/paging.c"
    boot "${large[@]}"
    grep -a '5 levels, heap above 4 GiB' line
}

@test "signed, it runs with Secure Boot enforced, and unsigned it is refused" {
    local keys=/usr/share/ovmf/PkKek-1-snakeoil
    local secure=("${STOCK[@]}" -M smm=on -global 'driver=cfi.pflash01,property=secure,value=on')
    export CODE=$OVMF/OVMF_CODE_4M.snakeoil.fd VARS=$OVMF/OVMF_VARS_4M.snakeoil.fd
    openssl pkey -in $keys.key -passin pass:snakeoil -out lab.key
    for image in bareperf-dxe.efi bareperf.efi; do
        run -0 sbsign --key lab.key --cert $keys.pem --output $image "$ROOT/build/$image"
        [[ $output != *warning* ]]
    done
    bareperf image -o stick.img --efi bareperf.efi record "${SPLIT[@]}"
    boot "${secure[@]}"
    near "$(share seventy -i stick.img)" 70 10

    bareperf image -o stick.img info
    start "${secure[@]}" -serial file:line
    await grep -a 'Access Denied' line
    run -1 logged ''
}

# An instruction takes a microsecond here, so the program's 330 million take 5 minutes and a half.
@test "the watchdog resets neither a long job under boot services nor a long wait for one" {
    bareperf image -o stick.img stat -e instructions "$PROGRAMS/split.c" 1000000 330
    ICOUNT_SHIFT=10 boot "${VPMU[@]}"
    holds "$(logged 'seconds of emulated time elapsed' | awk '{ print $1 }') > 330"

    ten_minutes_have_passed() {
        echo 'qom-get /machine rtc-time' | socat - UNIX-CONNECT:monitor | grep -E '"tm_(hour": [1-9]|min": [1-5][0-9])'
    }
    bareperf image -o stick.img
    start "${VPMU[@]}" -rtc base=2024-01-01T00:00:00,clock=vm
    await ten_minutes_have_passed
}

@test "a stick sets the next boot to be profiled" {
    bareperf image -o stick.img --uart com2 boot
    start "${STOCK[@]}" -serial file:first -serial file:bareperf.log
    await grep -a 'goes to the UART at port 0x2f8' first
    end_helpers
    bareperf image -o stick.img.new --serial-only info
    mcopy -i stick.img.new@@1M ::/EFI/BOOT/bareperf.job job
    on_stick mcopy -o job ::/EFI/BOOT/bareperf.job
    VARS=vars.fd boot "${STOCK[@]}" -serial file:first -serial file:bareperf.log
    bareperf report | grep 'of it sampled'
}

@test "a boot entry's binary options are no command, and a path in two nodes finds the job" {
    bareperf image -o stick.img info
    efi launcher efi_application
    on_stick mren ::/EFI/BOOT/BOOTX64.EFI bareperf.efi
    on_stick mcopy launcher.efi ::/EFI/BOOT/BOOTX64.EFI
    boot "${VPMU[@]}"
    logged "ignoring the boot entry's options"
    logged 'NMI timer:'
}

@test "a program that prints more than memory holds still leaves its results" {
    echo '#include <stdio.h>
        int main(void) { for (int i = 0; i < 9000; i++) printf("%999d%c", i, 10); }' >chatty.c
    bareperf image -o stick.img stat -e instructions chatty.c
    boot "${VPMU[@]}" -m 128
    logged 'bytes of output were dropped'
    bareperf report -i stick.img | grep -E '[0-9] +instructions'
}

@test "a stick that is short of memory does not advise --memory" {
    echo '#include <stdlib.h>
        int main(void) { void *volatile all = malloc(1 << 30); return !all; }' >greedy.c
    bareperf image -o stick.img stat -e task-clock greedy.c
    boot "${STOCK[@]}"
    logged 'run out of heap'
    run -1 logged 'with --memory'
    run -1 --separate-stderr bareperf stat -e task-clock greedy.c
    says 'run out of heap; a guest gets more with --memory'
}

@test "results that memory cannot hold go to the disk in parts" {
    bareperf image -o stick.img bench --hex 90 -unroll_count 1 -verbose -n_measurements 30000 -e instructions,branches,r00c0,r00c4
    boot "${VPMU[@]}" -m 128
    logged 'r00c4: 0.00'
}

@test "a disk that fills keeps what fits, and every reader says why the rest is missing" {
    bareperf image -o stick.img record -g -e instructions -c 2000 demo 20000
    free=$(on_stick mdir :: | sed -n 's/ bytes free//p' | tr -d ' ')
    head -c $((free - 12000)) /dev/zero >filler
    on_stick mcopy filler ::
    boot "${VPMU[@]}"
    run -1 --separate-stderr bareperf report -i stick.img
    says 'the disk is full'
    says 'Profile of instructions'
    run -1 --separate-stderr bareperf export --format folded -i stick.img
    says 'the disk is full'
}

@test "a job goes to the UART and to the stick, where runs add up and the job can be edited" {
    bareperf image -o stick.img stat -x, -e instructions "$PROGRAMS/loop.S" 1
    boot "${VPMU[@]}" -serial file:line
    grep -a '^2000007,' line
    printf '# twice as long\r\n\r\nSTAT -e instructions loop 2\r\n' | iconv -t UTF-16 >job
    on_stick mcopy -o job ::/EFI/BOOT/bareperf.job
    boot "${VPMU[@]}"
    run -0 --separate-stderr bareperf report -i stick.img
    says 'holds 2 runs'
    says '4,000,007'

    echo 'stat --nonsense loop' >job
    on_stick mcopy -o job ::/EFI/BOOT/bareperf.job
    boot "${VPMU[@]}"
    on_stick mtype ::/bareperf.log >copied.log
    run -2 --separate-stderr bareperf export --format folded -i copied.log
    says 'left no capture: stat has no option --nonsense'
    run -1 --separate-stderr bareperf report -i stick.img
    says 'no option --nonsense'
    [[ $output != *4,000,007* ]]
    bareperf report -i stick.img --run 2 | grep 4,000,007
}
