#!/usr/bin/env bats
# Too slow for `make test`: run it with `bats tests/slow`.

load ../commands/helpers
load ../commands/boot

@test "50 boots in a row, over the loaders and both machine types, reach init" {
    fetch_loaders
    loaders=(systemd-boot shim) machines=(q35 pc)
    linux_disk systemd-boot
    linux_disk shim
    for ((round = 0; round < 50; round++)); do
        run -0 --separate-stderr bareperf boot --target tcg --machine "${machines[round / 2 % 2]}" \
            --disk "${loaders[round % 2]}.img" --keep-running
        says "from reset to ExitBootServices"
        holds "$(covered) >= 95 && $(named) >= 95"
        grep -aq 'init was reached' bareperf.log
        echo "# boot $((round + 1)): $(covered)% sampled, $(named)% named" >&3
    done
}
