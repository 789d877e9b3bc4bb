#include "lib/base/embed.inc"

embed embedded_events, "events.bin"
embed embedded_demo, "demo.elf"
