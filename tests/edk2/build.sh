#!/usr/bin/env bash
# Builds OVMF from Debian's edk2 source, once, with an FPDT and with Case.efi. Prints the folder that holds its Build/.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
# shellcheck source=scripts/lib.sh
source "$here/../../scripts/lib.sh"
# shellcheck source=scripts/debian.sh
source "$here/../../scripts/debian.sh"

name=edk2-$(fingerprint "$0" "$here"/Case.*)
MODULE=MdeModulePkg
PERFORMANCE_MODULES=("$MODULE/Universal/Acpi/FirmwarePerformanceDataTableDxe/FirmwarePerformanceDxe.inf")

# OVMF links the null PerformanceLib, and so publishes no FPDT.
add_to_platform() {
    local dsc=OvmfPkg/OvmfPkgX64.dsc kind
    mkdir OvmfPkg/Case && cp "$here"/Case.* OvmfPkg/Case
    {
        printf '[LibraryClasses.common.DXE_CORE]\nPerformanceLib|%s\n' "$MODULE/Library/DxeCorePerformanceLib/DxeCorePerformanceLib.inf"
        for kind in DXE_DRIVER UEFI_DRIVER UEFI_APPLICATION; do
            printf '[LibraryClasses.common.%s]\nPerformanceLib|%s\n' $kind "$MODULE/Library/DxePerformanceLib/DxePerformanceLib.inf"
        done
        printf '[PcdsFixedAtBuild]\ngEfiMdePkgTokenSpaceGuid.PcdPerformanceLibraryPropertyMask|0x09\n' # all but Supported
        printf 'gEfiMdeModulePkgTokenSpaceGuid.PcdExtFpdtBootRecordPadSize|0x40000\n'
        printf '[Components]\nOvmfPkg/Case/Case.inf\n%s\n' "${PERFORMANCE_MODULES[@]}"
    } >>"$dsc"
    sed -i "/^INF .*AcpiTableDxe.inf/a INF ${PERFORMANCE_MODULES[*]}" OvmfPkg/OvmfPkgX64.fdf
    sed -i '/PXESupport/d' "$dsc" # set even with no network, which leaves them undeclared
}

build_firmware() (
    # shellcheck disable=SC1091 # the system's
    source /etc/os-release
    debian_open_suite "$VERSION_CODENAME" deb-src && apt-get "${APT[@]}" source edk2 && cd edk2-*/ || exit
    unset MAKEFLAGS
    add_to_platform
    make -C BaseTools/Source/C -j "$(nproc)" APPLICATIONS='VfrCompile GenFfs GenFv GenFw GenSec GenCrc32 LzmaCompress DevicePath' || exit
    set +eu
    export PYTHON_COMMAND=python3
    # shellcheck disable=SC1091 # edk2's
    source edksetup.sh BaseTools
    build -a X64 -t GCC5 -b DEBUG -n "$(nproc)" -p OvmfPkg/OvmfPkgX64.dsc -D BUILD_SHELL=FALSE -D NETWORK_ENABLE=FALSE \
        -D NETWORK_ALLOW_HTTP_CONNECTIONS=FALSE -D TPM2_ENABLE=FALSE -D TPM1_ENABLE=FALSE -D FD_SIZE_4MB || exit
    find Build -type f \( -name '*.obj' -o -name '*.lib' -o -name '*.iii' \) -delete
    mv Build ../kept
)

[[ -d $CACHE/$name ]] || need nasm acpica-tools uuid-dev g++ dpkg-dev python3 python3-setuptools
debian_cached "$name" "building OVMF from edk2's source" build_firmware
echo "$CACHE/$name"
