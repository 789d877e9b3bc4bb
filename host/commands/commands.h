#pragma once

#include "lib/settings.h"

#define DEFAULT_CAPTURE "bareperf.log"

enum status command_on_target(const struct settings *settings); /* any that the target does alone */
enum status command_info(const struct settings *settings);
enum status command_events(const struct settings *settings); /* list and encode */
enum status command_stat(const struct settings *settings);
enum status command_record(const struct settings *settings);
enum status command_report(const struct settings *settings);
enum status command_export(const struct settings *settings);
