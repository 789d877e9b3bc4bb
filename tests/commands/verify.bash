# What the tests of `bareperf verify` share.
# shellcheck disable=SC2154 # bats sets $output and $stderr

# verify STATUS OPTION...
verify() {
    run "-$1" --separate-stderr timeout 120 bareperf verify "${@:2}"
}

# row NAME PATTERN: the row of that check goes on like this.
row() {
    grep -Eq "^$1  +$2" <<<"$output" || {
        printf 'no row: %s %s\n%s\n' "$1" "$2" "$output"
        return 1
    }
}

# blames NAMES: those checks failed, and no others.
blames() {
    [ "$stderr" = "bareperf: error: wrong answers from $1" ]
}
