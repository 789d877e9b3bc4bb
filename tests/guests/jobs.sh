# shellcheck shell=sh
# The jobs whose results checks.bash judges, for any shell. They run in a folder that holds the programs and
# `results`, on whichever target the environment names.

# job NAME ARGUMENT...: run bareperf, and keep what it printed and recorded as results/NAME.*.
job() {
    name=results/$1 status=0
    shift
    echo "bareperf $*, at $(cut -d ' ' -f 1 /proc/uptime) s"
    bareperf "$@" >"$name.out" 2>"$name.err" </dev/null || status=$?
    cat "$name.out" "$name.err"
    [ ! -e bareperf.log ] || mv bareperf.log "$name.log"
    return $status
}

job_info() {
    job "$1" info
}

# job_loop NAME [OPTION...]
job_loop() {
    name=$1
    shift
    job "$name" stat "$@" -x, -e instructions,branches loop.S 5
}

# job_split NAME [OPTION...]: ROUNDS must give some thousands of samples.
job_split() {
    name=$1
    shift
    job "$name" record "$@" split.c 20000 "${ROUNDS:-5000}"
}

# The first boots, and the others start from its snapshot. `auto` has to find KVM.
kvm_jobs() {
    export BAREPERF_TARGET=auto
    job_info info
    job_loop loop
    job_split split
    job bench bench --hex 4801d8 -e instructions
}
