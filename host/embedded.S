#include "lib/embed.inc"

embed embedded_events, "events.bin"
embed embedded_models, "qemu/models.txt"
