#!/bin/sh
# Usage: cc.sh FLAG... SOURCE... -o PROGRAM. Builds ordinary C into a program that bareperf.efi can load.
# The build puts this beside the headers and libraries that it names.
here=$(dirname "$0")
cc=${CROSS:-x86_64-linux-gnu-}gcc

# The debug information of a function that the linker dropped claims address 0 and up, so code starts well above.
# Without -u, the linker would pass over an archive that holds main. In a group, archives may come in any order.
exec "$cc" -O2 -g -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -fPIE -D__bareperf__ \
    -fno-stack-protector -fcf-protection=none -U_FORTIFY_SOURCE \
    -nostdinc -isystem "$here/include" -isystem "$here/newlib/include" -isystem "$("$cc" -print-file-name=include)" \
    -nostdlib -static-pie -L "$here" -L "$here/newlib/lib" \
    -Wl,--entry=bareperf_module,--gc-sections,--build-id,--eh-frame-hdr,-z,noexecstack,-z,norelro,-Ttext=0x100000 \
    -u main -Wl,--start-group "$@" -Xlinker "$here/overrides.o" -lmodule -lm -lc -lgcc -Wl,--end-group
