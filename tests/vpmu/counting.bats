#!/usr/bin/env bats
# What the virtual PMU counts, and when it interrupts.

load guest

setup_file() {
    build_guest
}

# Instructions, loads, stores and branches in ring 0, on Skylake's first four counters.
FOUR="write 0x38f 0 write 0x186 0x4200c0 write 0x187 0x4281d0 write 0x188 0x4282d0 write 0x189 0x4200c4"
COUNT_FOUR="count 0xc1 count 0xc2 count 0xc3 count 0xc4"
OPEN_LVTPC="set-apic 0xf0 0x1ff set-apic 0x340 0x400"

# counts_four WORKLOAD ROUNDS RESULTS: with and without -icount, and with the tracing that a fifth, modelled event needs.
counts_four() {
    expect "$3" skylake "$FOUR run $1 $2 0x38f 0xf $COUNT_FOUR"
    ICOUNT_SHIFT=off expect "$3" skylake "$FOUR run $1 $2 0x38f 0xf $COUNT_FOUR"
    expect "$3" skylake "$FOUR write 0x18a 0x42412e run $1 $2 0x38f 0x1f $COUNT_FOUR"
}

# one MODEL SELECT WORKLOAD ROUNDS [SCRIPT]: what an Intel model's first counter counts.
one() {
    guest "$1" "${5:-} run $3 $4 0x186 $(($2 | 0x420000)) count 0xc1"
}

between() {
    (($1 <= $2 && $2 <= $3)) || {
        echo "$2 is not from $1 to $3"
        return 1
    }
}

@test "a loop is exact, and one of the two WRMSRs is in it" {
    counts_four empty 1 "6 0 0 1"
    counts_four mixed 1000000 "11000004 4000000 3000000 5000000"
}

@test "a repeated string instruction retires once" {
    counts_four string 100 "604 100 100 100"
}

@test "an instruction that faults does not retire" {
    counts_four page_fault 1000 "9004 2000 2000 2000"
    counts_four msr_fault 1000 "9004 2000 2000 2000"
}

@test "a block that QEMU redoes for a device is counted once" {
    counts_four device 1000 "7004 1000 0 1000"
}

@test "the ring filters split a count, on general and fixed counters" {
    expect "1100 504 1100" skylake "write 0x38f 0 write 0x186 0x4100c0 write 0x187 0x4200c0 write 0x38d 2" \
        "run user 100 0x38f 0x100000003 count 0xc1 count 0xc2 count 0x309"
}

@test "branches are exact by kind" {
    # Calls, returns, conditional, taken.
    expect "100 100 200 399" skylake "write 0x38f 0" \
        "write 0x186 0x4202c4 write 0x187 0x4208c4 write 0x188 0x4201c4 write 0x189 0x4220c4" \
        "run mixed 100 0x38f 0xf $COUNT_FOUR"
}

@test "cycles, reference cycles and bus cycles all differ from instructions" {
    local counts
    counts=$(guest skylake "write 0x38f 0 write 0x186 0x42003c write 0x187 0x42013c write 0x38d 0x111" \
        "run mixed 1000 0x38f 0x700000003 count 0x309 count 0x30a count 0x30b count 0xc2 count 0xc1")
    read -r instructions cycles reference bus general_cycles <<<"$counts"
    [ "$cycles" = "$general_cycles" ]
    [ "$reference" = $((instructions * 32)) ] # the TSC's rate at shift=5
    [ "$(printf '%s\n' "$instructions" "$cycles" "$reference" "$bus" | sort -u | wc -l)" = 4 ]
}

@test "a threshold counts cycles, and its inverse the rest of them" {
    local cycles busy
    cycles=$(one skylake 0x003c mixed 1600)
    busy=$(one skylake 0x01000000+0x00c0 mixed 1600)
    between 1 "$busy" $((cycles - 1))
    between $((cycles - 1)) $((busy + $(one skylake 0x01800000+0x00c0 mixed 1600))) "$cycles"
    between 1 "$(one skylake 0x01040000+0x00c0 mixed 1600)" $((busy - 1))
    [ "$(one skylake 0x10800000+0x00c0 mixed 1600)" = "$cycles" ]
}

@test "the caches, the TLB and the predictor miss when they should" {
    between 10000 "$(one skylake 0x412e load_sweep 10000)" 10005
    between 1000 "$(one skylake 0x412e clflush 1000)" 1005
    between 1 "$(one skylake 0x412e mixed 10000)" 10
    [ "$(one skylake 0x0e08 load_sweep 6400)" = 100 ]
    [ "$(one skylake 0x0e49 load_sweep 6400)" = 0 ]
    between 4000 "$(one skylake 0x00c5 coin 10000)" 6000
    between 1 "$(one skylake 0x00c5 mixed 10000)" 30
}

@test "an offcore filter chooses the request and the supplier" {
    [ "$(one sandybridge 0x01b7 load_sweep 1000 'write 0x1a6 0x3f80400081')" = 1000 ]
    [ "$(one sandybridge 0x01b7 store_sweep 1000 'write 0x1a6 0x3f80400081')" = 0 ]
    [ "$(one sandybridge 0x01bb store_sweep 1000 'write 0x1a7 0x10102')" = 1000 ]
    [ "$(one sandybridge 0x01b7 load_sweep 1000 'write 0x1a6 0x3f803c0001')" = 0 ]
    [ "$(one sandybridge 0x01b7 load_sweep 1000 'write 0x1a6 0x400001')" = 0 ] # no snoop bit
    # 8 MiB, twice: more than the L2, less than the last level.
    [ "$(one sandybridge 0x01b7 load_sweep 131072 \
        'write 0x1a6 0x3f803c0001 run load_sweep 131072 0x187 0x42412e')" = 131072 ]
}

@test "an event on the wrong counter counts wrongly, with no fault" {
    expect "0 11004" sandybridge "write 0x38f 0 write 0x186 0x4201c0 write 0x187 0x4201c0" \
        "run mixed 1000 0x38f 3 count 0xc1 count 0xc2"
    expect "4000 0" sapphirerapids "write 0x38f 0 write 0x189 0x4281d0 write 0x18a 0x4281d0" \
        "run mixed 1000 0x38f 0x18 count 0xc4 count 0xc5"
}

@test "the NMI lands two instructions after the overflow, wherever that is in a block" {
    local period script=$OPEN_LVTPC want=()
    # The WRMSR is the first instruction counted.
    for period in 1 2 3 64 65 129 200 297; do
        script+=" write 0xc1 $((2 ** 32 - period)) run ladder 2 0x186 0x5200c0 landing"
        script+=" write 0x390 1 set-apic 0x340 0x400"
        want+=($((period + 1)))
    done
    expect "${want[*]} 8" skylake "$script nmis"
    ICOUNT_SHIFT=off expect "${want[*]} 8" skylake "$script nmis"
}

@test "a count stays exact across its own NMI" {
    expect "1 $((11004 + 3 - 5000))" skylake "$OPEN_LVTPC write 0xc1 $((2 ** 32 - 5000))" \
        "run mixed 1000 0x186 0x5200c0 nmis count 0xc1"
}

@test "a modelled event interrupts too" {
    expect "0 1 0x1" skylake "$OPEN_LVTPC write 0xc1 $((2 ** 32 - 100)) run load_sweep 99 0x186 0x5220d1 nmis" \
        "run load_sweep 100 0x186 0x5220d1 nmis read 0x38e"
}

@test "Intel's LVTPC masks itself and then drops interrupts, and AMD's does not" {
    local intel="write 0xc1 0xffffff00 run empty 1000 0x186 0x5200c0"
    local amd="write 0xc0010004 0xffffffffff00 run empty 1000 0xc0010000 0x5200c0"
    expect "0x10000 0" ivybridge "apic 0x340 $intel nmis"
    expect "1 0x10400 1 1" ivybridge "$OPEN_LVTPC $intel nmis apic 0x340 $intel nmis set-apic 0x340 0x400 nmis"
    expect "0" ivybridge "set-apic 0xf0 0xff set-apic 0x340 0x400 $intel nmis"
    expect "1 0x400 2" k10 "$OPEN_LVTPC $amd nmis apic 0x340 $amd nmis"
}

@test "from Haswell on, unmasking before the acknowledgement gives a spurious NMI" {
    local overflow="$OPEN_LVTPC write 0xc1 0xffffff00 run empty 1000 0x186 0x5200c0 write 0x186 0x1200c0"
    expect 1 ivybridge "$overflow set-apic 0x340 0x400 nmis"
    expect 2 haswell "$overflow set-apic 0x340 0x400 nmis"
    expect 1 haswell "$overflow write 0x390 1 set-apic 0x340 0x400 nmis"
}

@test "Zen 3's NMI comes after its counter has been stopped" {
    # The counter stops at 6 instructions, with none of the handler's 3 among them.
    expect "1 5" zen3 "$OPEN_LVTPC write 0xc0010201 0xffffffffffff run empty 1 0xc0010200 0x5200c0" \
        "nmis count 0xc0010201"
}

@test "AMD's host-only bit counts only with SVM on, and the guest-only bit never in the host" {
    # Host-only, guest-only and both. tests/guests has the guest's side.
    local script="run empty 1000 0xc0010200 0x200004200c0 run empty 1000 0xc0010202 0x100004200c0
        run empty 1000 0xc0010204 0x300004200c0 count 0xc0010201 count 0xc0010203 count 0xc0010205"
    expect "0 0 2004" zen3,+svm "$script"
    expect "2004 0 2004" zen3,+svm "write 0xc0000080 0x1501 $script"
}

@test "freeze on PMI stops every counter at the overflow" {
    local freeze="write 0x1d9 0x1000 write 0x38f 0 write 0x186 0x5200c0 write 0x187 0x4200c0 write 0xc1 0xffffff00"
    expect "256 0x1" ivybridge "$freeze run empty 1000 0x38f 3 count 0xc2 read 0x38e"
    expect "256 0x800000000000001 256 2260" skylake "$freeze run empty 1000 0x38f 3 count 0xc2 read 0x38e" \
        "run empty 1000 0x38f 2 count 0xc2 write 0x390 0x800000000000001 run empty 1000 0x38f 2 count 0xc2"
}

@test "a narrow counter wraps, and CPUID says so" {
    expect "0x7180804 0x0 0x0 0x303 $((20000004 - 2 ** 24)) 0x1" skylake,vpmu-width=24 \
        "cpuid 0xa 0 run empty 10000000 0x186 0x4200c0 count 0xc1 read 0x38e"
}

@test "the meter reports NMIs, windows and the final registers" {
    local meter=$BATS_TEST_TMPDIR/meter line
    expect "" "skylake,vpmu-meter=$meter" "$OPEN_LVTPC run window 10 0x187 0" \
        "write 0xc1 0xffffff00 run empty 1000 0x186 0x5200c0 write 0x38d 0x330"
    for line in "nmis 1" "nmi_instructions 3" "nmi_accesses 0" "windows 10" "window_instructions 30" \
        "window_accesses 20" "msr_0x38d 0x330" "msr_0x38e 0x1" "lvtpc 0x10400"; do
        grep -x "$line" "$meter"
    done
}

@test "the fidelity query tells exact, modelled and never" {
    local query=0x40000f00 select script=
    for select in 0x00c0 0x81d0 0x0100 0x003c 0x0300 0x10000c0 0x1234 0x0400 0x01b7; do
        script+=" write $query $select count $query"
    done
    expect "2 2 2 1 1 1 0 0 0 1" skylake "$script write 0x40000f01 0x10001 count $query"
}

@test "a miswired event counts another, and a frozen counter nothing" {
    local script="$FOUR run mixed 1000 0x38f 0xf $COUNT_FOUR"
    expect "11004 4000 3000 5000" skylake "$script"
    expect "11004 4000 3000 3000" skylake,vpmu-miswire=0xc4:0x82d0 "$script"
    expect "11004 0 3000 5000" skylake,vpmu-freeze=1 "$script"
    [[ $(guest skylake,vpmu-miswire=0xc4) == *"takes two event codes"* ]]
    [[ $(guest skylake,vpmu-freeze=64) == *"takes a counter's number"* ]]
}

@test "swapped offcore filters count a cold miss as a hit" {
    local script="write 0x1a6 0x3f803c0001 run mixed 1 0x186 0x4201b7 count 0xc1"
    expect 0 sandybridge "$script"
    (($(guest sandybridge,vpmu-swap-llc=on "$script") > 0))
}

@test "every Nth PMI can be dropped" {
    local overflow="$OPEN_LVTPC write 0xc1 0xffffff00 run empty 1000 0x186 0x5200c0 write 0x390 1"
    expect 0 ivybridge,vpmu-drop-pmi=1 "$overflow $overflow $overflow nmis"
    expect 2 ivybridge,vpmu-drop-pmi=2 "$overflow $overflow $overflow nmis"
}
