# What must hold under every hypervisor, judged from what jobs.sh left in `results`.
# shellcheck disable=SC2034 # helpers.bash reads $output and $stderr

# recall NAME: as if that job had just been run with `run -0 --separate-stderr`.
recall() {
    output=$(<"results/$1.out") stderr=$(<"results/$1.err")
    printf '%s\n' "---- $1" "$output" "$stderr"
}

# check_info NAME HYPERVISOR
check_info() {
    recall "$1"
    grep -qx "hypervisor: *$2" <<<"$output"
}

check_loop() {
    recall "$1"
    near "$(column instructions 1)" 10000007 10000
    near "$(column branches 1)" 5000001 5000
}

# check_split NAME EVENT: with a thousand samples or more, 5 points are over three standard errors.
check_split() {
    recall "$1"
    holds "$(taken "$2") >= 1000"
    says ' samples taken, 0 lost'
    says ' 0 foreign NMIs'
    near "$(share seventy -i "results/$1.log")" 70 5
    near "$(share thirty -i "results/$1.log")" 30 5
}

check_split_by_pmi() {
    check_split "$1" cycles
    [[ $stderr != *timer* ]]
}

# check_split_by_timer NAME REMEDY
check_split_by_timer() {
    check_split "$1" cpu-clock
    says 'sampling cpu-clock from a timer instead'
    grep -qE 'no counter kept a value|CPUID lists no performance counters' <<<"$stderr"
    says "$2"
}

check_kvm_jobs() {
    check_info info KVM
    says "using kvm, with this machine's PMU"
    check_loop loop
    check_split_by_pmi split
    recall bench
    [ "$output" = 'instructions: 1.00' ]
}
