/* From the host to a target. The other way goes the capture. */
#pragma once

/* Files that the host passes through fw_cfg. */
#define FILE_JOB     "opt/org.bareperf/job"
#define FILE_PROGRAM "opt/org.bareperf/program"
#define FILE_EVENTS  "opt/org.bareperf/events"

/* What the host may send to a running target. */
#define LINK_INPUT     0x02U /* answers RECORD_INPUT: a 16-bit size and that many bytes follow */
#define LINK_INTERRUPT 0x03U /* Ctrl-C */
