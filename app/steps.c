#include "app/steps.h"

#include "boot/firmware.h"
#include "lib/job/steps.h"
#include "lib/job/stick.h"
#include "runtime/firmware_output.h"

#define LAST_LINE_BYTES 256U

static bool leaves_marks;

void steps_begin(void)
{
    const struct slice step = steps_last(firmware_read_log(STICK_LOG, LAST_LINE_BYTES));
    remark(JOB_PREFIX "in " STICK_JOB);
    if (step.length)
        remark("on its last start this machine stopped while %.*s\n%s", (int)step.length, step.chars,
               steps_advice(step));
    leaves_marks = true;
}

void step_mark(const char *name)
{
    if (!leaves_marks)
        return;
    remark(STEP_PREFIX "%s", name);
    firmware_output_save();
}
