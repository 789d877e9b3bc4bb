# What the tests of a boot stick share. The machines have only the devices that a test names.
# shellcheck disable=SC2034,SC2154 # helpers.bash sets $PROGRAMS, and the tests use the variables

OVMF=/usr/share/OVMF
SPLIT=("$PROGRAMS/split.c" 20000 10000)
USB=(-device qemu-xhci -device 'usb-storage,drive=stick')
STOCK=(stock "${USB[@]}")
VPMU=(skylake -device 'virtio-blk-pci,drive=stick')

# machine MODEL QEMU_OPTION...: becomes a machine that boots stick.img, with a copy of $VARS in vars.fd.
machine() {
    [[ ${VARS-} == vars.fd ]] || cp "${VARS:-$OVMF/OVMF_VARS_4M.fd}" vars.fd
    exec "$QEMU" "$1" \
        -drive "if=pflash,format=raw,readonly=on,file=${CODE:-$OVMF/OVMF_CODE_4M.fd}" -drive if=pflash,format=raw,file=vars.fd \
        -drive "if=none,id=stick,format=raw,file=stick.img${DRIVE:-}" "${@:2}" </dev/null
}

# boot MODEL QEMU_OPTION...: until it powers off.
boot() {
    (machine "$@")
}

# start MODEL QEMU_OPTION...: for the rest of the test, with its monitor at ./monitor.
start() {
    machine "$@" -monitor unix:monitor,server=on,wait=off 3>&- &
    helpers+=($!)
}

# await COMMAND...: while the last machine runs.
await() {
    until "$@" >/dev/null 2>&1; do
        kill -0 "${helpers[-1]}"
        sleep 0.2
    done
}

press() {
    local key
    for key; do
        echo "sendkey $key" | socat - UNIX-CONNECT:monitor >/dev/null
        sleep 0.2
    done
}

on_stick() {
    "$1" -i stick.img@@1M "${@:2}"
}

# logged TEXT
logged() {
    on_stick mtype ::/bareperf.log | grep -aF "$1"
}

# bytes NUMBER SIZE: little-endian.
bytes() {
    local i
    for ((i = 0; i < $2; i++)); do printf '%b' "\\x$(printf %02x $((i < 8 ? $1 >> 8 * i & 255 : 0)))"; done
}

# port_address PORT: ACPI's Generic Address Structure.
port_address() {
    bytes 1 1 && bytes 8 2 && bytes 1 1 && bytes "$1" 8
}
