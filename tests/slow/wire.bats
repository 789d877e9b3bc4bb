#!/usr/bin/env bats
load ../commands/helpers
load ../commands/boot

@test "a boot through shim, GRUB and Linux takes at most 8 bytes a sample on the wire" {
    fetch_loaders
    linux_disk shim
    run -0 bareperf boot --disk shim.img --limit 300 -F 555
    [[ $output == *"from reset to ExitBootServices"* ]]
    samples=$(sed -n 's/^ Profile of wall-time: \([0-9,]*\) samples.*/\1/p' <<<"$output" | tr -d ,)
    bytes=$(grep -a @bp bareperf.log | wc -c)
    echo "# $samples samples, $bytes bytes" >&3

    holds "$samples >= 35000 && $samples <= 45000 && $bytes <= 8 * $samples"
}
