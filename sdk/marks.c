/* include/bareperf_marks.h, for a program in ring 0. */
#define __bareperf__ 1 /* as sdk/cc does */

#include "include/bareperf_marks.h"
#include "sdk/module.h"

void bareperf_mark(enum bareperf_mark_kind kind, const char *name)
{
    bareperf_serve((struct request){.service = SERVICE_MARK, .status = (int)kind, .bytes = (char *)name});
}
