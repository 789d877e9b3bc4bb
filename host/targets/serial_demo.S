/* The same program that bareperf.efi holds: LINK_BASE_DEMO. */
#include "lib/base/embed.inc"

embed serial_demo, "demo.elf"
