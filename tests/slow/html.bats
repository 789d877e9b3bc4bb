#!/usr/bin/env bats
load ../commands/helpers
load browser

teardown() {
    close_page
    end_helpers
}

FIRST_NAME='#functions tr:nth-child(2) td:nth-last-child(2)'

@test "the page filters by time, zooms, searches and sorts, by real clicks" {
    bareperf record -g -e instructions,branches "$ROOT/examples/demo.c" 20000 >/dev/null 2>&1
    bareperf report --html page.html
    run -1 grep -E 'https?://|src=|href=' page.html
    open_page page.html
    shows '#headline' 'went to collatz_steps'
    shows "$FIRST_NAME" collatz_steps

    # The sieve runs first.
    drag timeline 60 40 250
    shows '#headline' 'went to count_primes'
    click '#whole'
    shows '#headline' 'went to collatz_steps'

    # The third row is what main() calls, in alphabetical order.
    drag flame 100 47 100
    shows '#flame-note' 'zoomed to count_primes'
    click '#unzoom'
    click '#functions th:nth-child(3)'
    shows "$FIRST_NAME" main
    type_into '#search' COLLATZ
    [ "$(page 'document.querySelectorAll("#functions tr").length')" = 3 ]
    shows '#flame-note' 'is in or under a match'
    click '#event option:nth-child(2)'
    shows '#method' 'samples of branches'

    light=$(page 'getComputedStyle(document.body).backgroundColor')
    click '#theme'
    [ "$(page 'getComputedStyle(document.body).backgroundColor')" != "$light" ]
    has_no_errors
}

@test "a hostile name stays text, in a differential page" {
    name='</script><img src=x><!--'
    make-up 40000 10 1 1 "$name" >old
    make-up 40000 10 2 1.5 "$name" >new
    bareperf diff old new --html page.html >/dev/null
    open_page page.html
    shows "$FIRST_NAME" "$name"
    shows '#functions tr:nth-child(2) td:nth-child(4)' '+'
    shows '#flame-note' 'red grew'
    [ "$(page 'document.images.length')" = 0 ]
    has_no_errors
}

@test "a boot's page has its phases, and a kernel's its regions" {
    bareperf boot >/dev/null 2>&1
    bareperf report --html page.html
    "$ROOT/examples/kernel/run.sh" qemu-vpmu Skylake-Client,check=off,pmu=on kernel.log
    bareperf report -i kernel.log --symbols "$ROOT/build/kernel.elf" --html kernel.html
    open_page page.html
    drag timeline 20 8 20
    shows '#tip' 'SEC at 0 ns'
    has_no_errors
    webdriver /url "{\"url\": \"file://$PWD/kernel.html\"}"
    shows '#regions' 'copy, instructions, 200 visits'
    has_no_errors
}
