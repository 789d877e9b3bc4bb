# shellcheck shell=bash
# Debian's hypervisors inside qemu-vpmu, each from an initramfs that also holds the host command.
# shellcheck disable=SC2153,SC2154 # helpers.bash sets $ROOT and $PROGRAMS

load ../commands/boot

# A port access by the guest takes about a millisecond, and a program is sent to Xen's guest through a serial port.
BATS_TEST_TIMEOUT=${NEST_TIMEOUT:-900}

# Begin the initramfs in `root`.
nest_open() {
    open_archive
    KERNEL=$CACHE/hypervisor-kernel
    linux_fetch
    debian_cached "${KERNEL##*/}" "fetching Debian's kernel for hosts" download_host_kernel

    mkdir -p root/{bin,dev,proc,sys,tmp,modules,opt/sdk,work}
    cp "$LINUX_PACKAGES/busybox" root/bin
    cp "$BATS_TEST_DIRNAME"/{init,jobs.sh} root
    cp "$ROOT"/build/{bareperf,bareperf.efi} root/opt
    cp -L /usr/bin/x86_64-linux-gnu-objcopy root/bin
    carry_libraries / root/opt/bareperf root/bin/*objcopy
    carry_programs
}

# The cloud kernel cannot be a dom0.
download_host_kernel() {
    debian_open && download_kernel amd64 &&
        dpkg-deb --fsys-tarfile linux-image-*.deb | tar -x -C kept --transform 's,.*/,,;s,^vmlinuz.*,vmlinuz,' \
            --wildcards '*/vmlinuz-*' '*/kvm*.ko*' '*/irqbypass.ko*' '*/ccp.ko*' '*/xen*.ko*'
}

# carry_modules NAME...: init loads them in this order.
carry_modules() {
    local name order=10
    for name; do
        xz -dcf "$KERNEL/$name".ko* >"root/modules/$order-$name.ko"
        ((order++))
    done
}

# carry_libraries TREE PROGRAM...: what they need, from TREE as far as it has them.
carry_libraries() {
    local library
    mkdir -p root/lib root/lib64
    LD_LIBRARY_PATH=$1/usr/lib/x86_64-linux-gnu ldd "${@:2}" | awk '$2 == "=>" { print $3 }' | sort -u |
        while read -r library; do
            cp -L "$library" root/lib || exit
        done
    cp -L /lib64/ld-linux-x86-64.so.2 root/lib64
}

# A compiler would be slow in there. The programs are built here, and the guest's sdk/cc only copies them.
carry_programs() {
    local source
    for source in "$PROGRAMS"/{loop.S,split.c}; do
        cp "$source" root/work
        "$ROOT/build/sdk/cc" "$source" -o "root/work/${source##*/}.elf"
    done
    cat >root/opt/sdk/cc <<'END'
#!/bin/sh
for last; do :; done
cat "$1.elf" >"${last#-o}"
END
    chmod +x root/opt/sdk/cc
}

# nest_run QEMU_OPTION...: boot with `initramfs`, run the script on stdin, and leave what jobs.sh keeps in `results`.
# Time in there follows the instructions, at 8 ns each, so a busy machine changes no result.
nest_run() {
    { echo '. /jobs.sh' && cat; } >root/script
    linux_archive root >initramfs
    ICOUNT_SHIFT=3 QEMU_TIMEOUT=$((BATS_TEST_TIMEOUT - 10)) "$QEMU" "${NEST_MODEL:-zen3},+svm,+npt" -m 2G \
        -serial file:console -serial file:results.tar "$@" </dev/null || true
    rm initramfs
    # Bats shows this only if the test fails.
    tail -n 60 console
    grep -q '^script status 0' console
    tar -xmf results.tar
}
