#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets $stderr
load helpers

UEFI_PC="$MACHINE -bios /usr/share/ovmf/OVMF.fd"

# Puts the served target's line behind another of socat's addresses.
relay() {
    (cd "$XDG_CACHE_HOME/bareperf/served" && exec socat "$@" UNIX-CONNECT:line) &
    helpers+=($!)
}

@test "every command works on one running target, which only its user can reach" {
    serve --memory 128M
    [ "$(stat -c %a "$XDG_CACHE_HOME/bareperf/served")" = 700 ]
    bareperf info >before
    grep -E '^heap: +[0-9]+ MiB' before
    bareperf list LLC-loads | grep LLC-loads
    run -1 --separate-stderr bareperf stat "$PROGRAMS/mishaps.c" overflow
    says 'stack overflow'
    # More than would fit, if a job's memory were not given back.
    for _ in {1..12}; do
        bareperf record -g -e instructions demo 2000 >/dev/null 2>&1
    done
    folded | grep '^main;longest_collatz;collatz_steps '
    echo 'int putchar(int), getchar(void); int main(void) { for (int c; (c = getchar()) >= 0;) putchar(c); }' >copy.c
    head -c 5000 "$ROOT/build/bareperf" >input
    bareperf stat copy.c <input 2>/dev/null >copied
    cmp input copied
    bareperf info | diff before -
    run -1 --separate-stderr bareperf serve --target vpmu
    says 'already'
}

@test "a job whose host died does not block the next" {
    serve
    bareperf stat "$PROGRAMS/mishaps.c" endless >out &
    until grep -q before out; do sleep 0.1; done
    kill -KILL $!
    [ "$(bareperf bench -asm nop -e instructions 2>/dev/null)" = 'instructions: 1.00' ]
}

@test "by a serial port and by TCP" {
    serve
    relay "PTY,link=$PWD/port,rawer"
    until [ -e port ]; do sleep 0.1; done
    run -0 --separate-stderr bareperf stat --target serial:port@57600 -x, -e instructions "$PROGRAMS/loop.S" 1
    [ "$(column instructions 1)" = 2000007 ]
    run -2 --separate-stderr bareperf info --target serial:port@12345x
    says baud
    kill "${helpers[1]}"

    relay -d -d -lf "$PWD/socat.log" TCP-LISTEN:0,bind=127.0.0.1
    until grep -qs 'listening on' socat.log; do sleep 0.1; done
    port=$(sed -n 's/.*listening on .*://p' socat.log)
    [ "$(bareperf bench --target "tcp:127.0.0.1:$port" -asm nop -e instructions 2>/dev/null)" = 'instructions: 1.00' ]
}

@test "by a pipe to a machine that is still booting: no ~ goes out, and the command is not kept" {
    run -0 --separate-stderr bareperf record -e instructions --target "exec:PASSWORD=hunter2; tee sent | $UEFI_PC -serial stdio" \
        "$PROGRAMS/split.c" 10000 1000
    near "$(share seventy)" 70 5
    holds "$(wc -c <sent) > 1000" # the program, compressed
    run -1 grep -a '~' sent
    run -1 grep -ar hunter2 bareperf.log cache
    [[ $stderr != *hunter2* ]]
    bareperf report --sort line >lines # the stripped program has the build ID of the one that was kept
}

@test "a job survives lost, damaged and repeated lines, and runs once" {
    serve
    cat >bad-line <<'END'
#!/usr/bin/env bash
IFS= read -r -N 1 probe
printf %s "$probe"
for ((n = 1; ; n++)); do
    IFS= read -r line || exit
    case $n in
    2) ;;
    4) echo "${line/A/B}" ;;
    *) printf '%s\n%s\n' "$line" "$line" ;;
    esac
done
END
    chmod +x bad-line
    line="cd '$XDG_CACHE_HOME/bareperf/served' && '$PWD/bad-line' | socat - UNIX-CONNECT:line"
    # IA32_SYSENTER_ESP counts the runs.
    run -0 --separate-stderr bareperf bench --target "exec:$line" -e instructions -asm '2000*|nop|' -unroll_count 1 \
        -asm_one_time_init 'mov ecx, 0x175; rdmsr; inc eax; wrmsr'
    [ "$output" = 'instructions: 2000.00' ]
    bareperf bench -asm_one_time_init 'mov ecx, 0x175; rdmsr; cmp eax, 1; je 1f; ud2; 1:'
}

@test "the line is read while nobody takes the program's output" {
    serve
    echo 'long write(int, const void *, long); char text[400000]; int main(void) { write(1, text, sizeof text); }' >long.c
    line="cd '$XDG_CACHE_HOME/bareperf/served' && socat - UNIX-CONNECT:line | tee '$PWD/seen'"
    bareperf stat --target "exec:$line" long.c | {
        timeout 100 sh -c 'until grep -aqs "time elapsed" seen; do sleep 0.2; done'
        [ "$(wc -c)" = 400000 ]
    }
}

@test "results that end early are an error as soon as the target is idle" {
    serve
    line="cd '$XDG_CACHE_HOME/bareperf/served' && socat - UNIX-CONNECT:line | { sed -u /@bp/q; sed -u /@bp/d; }"
    run -1 --separate-stderr bareperf bench --target "exec:$line" -asm nop -e instructions
    says 'the results end early'
    [[ $output$stderr != *'bareperf>'* ]]
}

@test "a line that someone else holds gets one harmless byte" {
    run -1 --separate-stderr bareperf info --timeout 1 --target "exec:echo 'root@box:~# bareperf> '; cat >received"
    says 'did not answer'
    [ "$(od -An -tx1 received)" = ' 05' ]
    run -1 --separate-stderr bareperf info --target exec:true
    says 'the line to the target closed'
    run -1 --separate-stderr bareperf info --target served
    says 'bareperf serve'
}

@test "a person at a terminal: typing errors, arrow keys, a fault, Ctrl-C, and a log that report reads" {
    mkfifo keys
    exec {keys}<>keys
    $UEFI_PC -chardev stdio,id=line,signal=off -serial chardev:line <keys >screen &
    helpers+=($!)
    await() {
        until grep -aq "$1" screen; do
            kill -0 "${helpers[0]}"
            sleep 0.1
        done
    }
    await 'waiting for commands'
    printf 'bencj\177h \033[A--hex "90 90" -e instructions\r' >&$keys
    await 'instructions: 2.00'
    printf 'bench --hex 0f0b -fixed\r' >&$keys
    await 'r15 0'
    printf 'bench --hex ebfe -e instructions\r' >&$keys
    until grep -aq 'was stopped' screen; do
        printf '\003' >&$keys
        sleep 0.5
        grep -aq ebfe screen
    done
    printf 'nonsense\r' >&$keys
    await "no command 'nonsense'"
    printf 'record -e instructions demo 3000\r' >&$keys
    await 'more.$'
    until bareperf report -i screen >./report; do sleep 0.1; done
    grep collatz_steps report
}
