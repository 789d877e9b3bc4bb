#include "dxe/dump_pei.h"

#include <stdio.h>

static uint64_t time_of(const struct pei_record *record, uint32_t time)
{
    return boot_time_of(record->began_tsc + ((uint64_t)time << PEI_TIME_SHIFT));
}

/* The first sample has no address, as nothing comes before it. */
void pei_add_totals(const struct pei_record *record, uint64_t *covered_ns, uint64_t *samples)
{
    const struct pei_sample *first = pei_samples(record);
    for (const struct pei_sample *sample = first + 1; sample < first + record->sample_count; sample++) {
        *covered_ns += sample->address ? time_of(record, sample->time) - time_of(record, sample[-1].time) : 0;
        *samples += sample->address != 0;
    }
}

/* The recorder has room for no stack and no register, so neither callers nor causes are known. */
static void send_samples(struct boot_sender *sender, const struct pei_record *record, uint16_t cause)
{
    const struct pei_sample *first = pei_samples(record);
    for (const struct pei_sample *sample = first + 1; sample < first + record->sample_count; sample++) {
        if (!sample->address)
            continue;
        const struct stack_frame frame = {.image = pei_record_image(record, sender->map, sample->address),
                                          .address = sample->address};
        encode_wall_time(&sender->encoder, time_of(record, sample[-1].time), time_of(record, sample->time),
                         send_sampled_stack(sender, &frame, 1, true, cause));
    }
}

void dump_pei(struct boot_sender *sender, struct cause_finder *finder, const struct pei_record *record)
{
    encode_mark(&sender->encoder, "bareperf-pei.efi starts", time_of(record, 0));
    encode_mark(&sender->encoder, "permanent memory", time_of(record, record->memory_time));
    encode_mark(&sender->encoder, "DXE", time_of(record, record->dxe_time));
    send_samples(sender, record, cause_of_kind(finder, CAUSE_UNKNOWN));
    for (const struct pei_span *span = record->spans; span < record->spans + record->span_count; span++) {
        char label[sizeof span->name];
        snprintf(label, sizeof label, "%.*s", (int)sizeof label - 1, span->name);
        const uint64_t began_ns = time_of(record, span->began);
        encode_span(&sender->encoder,
                    &(struct span){SPAN_REGION, .began_ns = began_ns,
                                   .duration_ns = time_of(record, span->ended) - began_ns, .label = label});
    }
}
