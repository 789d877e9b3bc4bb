#!/usr/bin/env bats
# The models that tests/commands/models.bats leaves out.
# shellcheck disable=SC2154 # bats sets $stderr
load ../commands/helpers

@test "nehalem" { works_on nehalem; }
@test "sandybridge" { works_on sandybridge; }
@test "sandybridge-ep" { works_on sandybridge-ep; }
@test "ivybridge" { works_on ivybridge; }
@test "haswell" { works_on haswell; }
@test "skylake-sp" { works_on skylake-sp; }
@test "sapphirerapids" { works_on sapphirerapids; }
@test "alderlake: a P-core" { works_on alderlake; }
@test "alderlake: an E-core" { works_on alderlake --cpu 1; }
@test "lunarlake: version 6" { works_on lunarlake; }
@test "lunarlake: an E-core, with a hole in its fixed counters" { works_on lunarlake --cpu 1; }
@test "k10" { works_on k10; }
@test "zhaoxin" { works_on zhaoxin; }

@test "a hybrid is enumerated on each core" {
    bareperf info --model lunarlake --smp 6 --json >./info
    [ "$(jq -c '[.cpus, .gp_mask, .fixed_mask]' info)" = '["0,2,4",1023,15]' ]
    [ "$(jq -c '.other_cores | map([.cpus, .gp_mask, .fixed_mask])' info)" = '[["1,3,5",255,119]]' ]
    run -2 --separate-stderr bareperf stat --model alderlake --cpu-flags "$METERED" --cpu 2 demo
    says 'there is no CPU 2'
}
