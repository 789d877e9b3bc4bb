#!/usr/bin/env bash
# Usage: qemu.sh MODEL[,PROPERTY...] [QEMU_OPTION...]. Becomes a q35 machine with no device but those in the options.
# MODEL is one of qemu/models.txt, on the virtual PMU, or `stock` for the distribution's QEMU.
#   ICOUNT_SHIFT   On the virtual PMU an instruction takes 2^ICOUNT_SHIFT ns (5). `off` follows the host's clock.
#   QEMU_TIMEOUT   Seconds after which the machine is ended (200).
set -euo pipefail

root=${BASH_SOURCE[0]%/*}/..
model=${1%%,*}
properties=${1#"$model"}

if [[ $model == stock ]]; then
    machine=(qemu-system-x86_64 -cpu "max$properties")
else
    read -r _ _ cpus cpu < <(grep "^$model " "$root/qemu/models.txt") || {
        echo "qemu/models.txt has no model $model" >&2
        exit 2
    }
    machine=("$root/build/qemu-vpmu" -cpu "$cpu$properties" -smp "$cpus")
    [[ ${ICOUNT_SHIFT-} == off ]] || machine+=(-icount "shift=${ICOUNT_SHIFT:-5},sleep=off")
fi
# In the caller's process group, so that it ends with that.
exec timeout --foreground "${QEMU_TIMEOUT:-200}" "${machine[@]}" -M q35 -m 256 -nodefaults -display none -net none -no-reboot "${@:2}"
