#include "lib/base/embed.inc"

embed embedded_events, "events.bin"
embed embedded_models, "qemu/models.txt"
embed embedded_page, "host/html/page.html"
embed embedded_style, "host/html/page.css"
embed embedded_model, "host/html/model.js"
embed embedded_charts, "host/html/charts.js"
embed embedded_script, "host/html/page.js"
