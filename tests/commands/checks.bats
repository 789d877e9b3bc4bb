#!/usr/bin/env bats
# The project's own checks can fail: that of the layout, and the runner's of skips and crashes.
# shellcheck disable=SC2154 # bats sets $stderr
load helpers

# refuses FILE LINE MESSAGE: with that line added to that file, in a small tree that otherwise passes.
refuses() {
    rm -rf tree
    mkdir -p tree/{lib/{base,wire,util},pmu/model,sampler,host}
    touch tree/{lib/{wire/format,util/alloc},pmu/model/registers,sampler/{private,session},host/files}.h
    printf '#include "sampler/private.h"\n#include <stdint.h>\n' >tree/sampler/session.c
    echo 'capture_open(writer, RECORD_SAMPLES);' >tree/lib/wire/encode.c
    local check=(env -C tree "$ROOT/scripts/check-layout.sh" lib/base lib/wire pmu/model sampler)
    "${check[@]}"
    mkdir -p "tree/${1%/*}"
    echo "$2" >>"tree/$1"
    run -1 --separate-stderr "${check[@]}"
    says "$3"
}

@test "the layout check refuses an include against the order" {
    refuses pmu/model/a.c '#include "sampler/session.h"' 'pmu/model/a.c:1: pmu/model/ may use only the folders before it'
    refuses lib/util/a.c '#include <host/files.h>' 'lib/util/ may use only the folders before it'
    refuses lib/base/a.S '.include "lib/wire/format.h"' 'lib/base/ may use only the folders before it'
    refuses lib/base/a.c '#include "../wire/format.h"' 'from the top of the repository'
    refuses smm/a.c '#include <stdint.h>' 'has no place in the order'
    refuses qemu/a.c '#include "pmu/model/registers.h"' 'qemu/ shares nothing'
}

@test "the layout check refuses hosted code in the library, and loose files" {
    refuses sampler/a.c '#include <string.h>' 'sampler/ is freestanding, and <string.h> is not'
    refuses sampler/a.c '#include "lib/util/alloc.h"' 'sampler/ is freestanding, and lib/util/alloc.h is not'
    refuses lib/loose.c '' 'lib/loose.c: lib/ holds only the subfolders'
    refuses pmu/other/a.c '' 'pmu/other: pmu/ holds only the subfolders'
}

@test "the layout check keeps the session private, and the encoder the only one" {
    refuses host/a.c '#include "sampler/private.h"' 'sampler/private.h is private'
    refuses sampler/session.h '#include "private.h"' 'sampler/private.h is private'
    refuses host/a.c 'capture_open(writer, RECORD_SAMPLES);' 'only lib/wire/encode.c writes'
    refuses lib/profile/a.c 'capture_open(writer, type);' 'only lib/wire/encode.c writes'
}

@test "the runner fails on a skip that is not listed, on a crash, and if nothing ran" {
    # program STATUS LINE...: one that prints that TAP.
    program() {
        printf '#!/bin/sh\ncat <<END\n%s\nEND\nexit %d\n' "$(printf '%s\n' "${@:2}")" "$1" >program
        chmod +x program
        run "$ROOT/tests/run.sh" "$PWD/program"
        result="$status: ${lines[-1]}"
    }
    program 0 1..1 'ok 1 - a'
    [ "$result" = '0: 1 passed, 0 failed, 0 skipped' ]
    program 0 1..3 'ok 1 a' 'ok 2 b # skip as bats does' 'not ok 3 # SKIP as_cmocka_does'
    [ "$result" = '1: 1 passed, 2 failed, 0 skipped' ]
    program 1 1..1 'ok 1 - a'
    [ "$result" = '1: 1 passed, 1 failed, 0 skipped' ]
    program 0 1..2 'ok 1 - a'
    [ "$result" = '1: 1 passed, 1 failed, 0 skipped' ]
    program 0 1..0
    [ "$result" = '1: 0 passed, 0 failed, 0 skipped' ]
}
