#!/usr/bin/env bash
# Usage: qemu-gdb.sh [GDB_OPTION...]. Starts a served target, and attaches gdb to its bareperf.efi with symbols.
# BAREPERF_TARGET chooses vpmu (the default), kvm or tcg, and SERVE_OPTIONS goes to `bareperf serve`.
set -euo pipefail
build=$(realpath "$(dirname "$0")/../build")

work=$(mktemp -d)
read -ra options <<<"${SERVE_OPTIONS-}"
# In a session of its own, so that Ctrl-C reaches only gdb. A reset boots again, to the same addresses.
setsid "$build/bareperf" serve --target "${BAREPERF_TARGET:-vpmu}" "${options[@]}" \
    --qemu-arg=-gdb --qemu-arg="unix:$work/gdb,server=on,wait=off" \
    --qemu-arg=-action --qemu-arg=reboot=reset 2>"$work/messages" &
server=$!
trap 'kill $server 2>/dev/null && wait $server; rm -rf "$work"' EXIT
until [[ -S $work/gdb ]]; do
    kill -0 $server 2>/dev/null || { cat "$work/messages" >&2 && exit 1; }
    sleep 0.1
done

# Once it has answered, it waits in its own code. The firmware chose the address: the page below with the "MZ" header.
"$build/bareperf" info --target served >/dev/null
cat >"$work/commands" <<END
exec-file $build/obj/bareperf.so
target remote $work/gdb
set \$base = (unsigned long) \$pc & ~0xfff
while *(unsigned long *) \$base != 0x$(od -An -tx8 -N8 "$build/bareperf.efi" | tr -d ' ')
    set \$base -= 0x1000
end
symbol-file -o \$base "$build/obj/bareperf.so"
directory $build/..
printf "bareperf.efi is at %#lx. Set breakpoints, continue, and run any command with --target served.\n", \$base
END
gdb -q -x "$work/commands" "$@"
