/* The report as one HTML file that needs nothing else. */
#pragma once

#include "host/captures/capture.h"

/* With `baseline`, the flame graph and the table show the change from it. */
enum status page_write(const char *path, const struct capture *capture, const struct capture *baseline);
