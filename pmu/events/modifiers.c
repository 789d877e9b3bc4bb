#include "pmu/events/modifiers.h"

#include "lib/base/bits.h"

#define MAX_PRECISION 3U

/* The last four ask for nothing that a machine with no operating system could deny. */
static const char letters[] = "ukhGpSRDWeHIPb";

enum modifier {
    USER = 1 << 0,
    KERNEL = 1 << 1,
    HYPERVISOR = 1 << 2,
    GUEST = 1 << 3,
    PRECISE = 1 << 4,
    SAMPLE_READ = 1 << 5,
    RETIRE_LATENCY = 1 << 6,
    PINNED = 1 << 7,
    WEAK = 1 << 8,
    EXCLUSIVE = 1 << 9,
    HOST = 1 << 10,
};

static modifier_set modifier_of(char letter)
{
    for (unsigned i = 0; letters[i]; i++)
        if (letters[i] == letter)
            return (modifier_set)BIT64(i);
    return 0;
}

bool modifiers_scan(struct scanner *scanner, bool of_group, modifier_set *modifiers)
{
    struct slice word = scan_word(scanner, "");
    unsigned precision = 0;
    for (size_t i = 0; i < word.length; i++) {
        struct slice letter = {word.chars + i, 1};
        modifier_set modifier = modifier_of(word.chars[i]);
        if (!modifier)
            return scan_fail(scanner, letter, "unknown modifier '%c'; the modifiers are %s", word.chars[i],
                             letters);
        if (modifier == PRECISE ? ++precision > MAX_PRECISION : *modifiers & modifier)
            return scan_fail(scanner, letter, "modifier '%c' is given too often", word.chars[i]);
        if (modifier == WEAK && !of_group)
            return scan_fail(scanner, letter, "modifier 'W' is for a group, as in {a,b}:W");
        *modifiers |= modifier;
    }
    return true;
}

static const char *refusal_of(modifier_set modifiers)
{
    if (modifiers & PRECISE)
        return "precise sampling (:p) needs PEBS or IBS, which bareperf does not use yet";
    if (modifiers & RETIRE_LATENCY)
        return "retire latency (:R) needs PEBS, which bareperf does not use yet";
    if (modifiers & SAMPLE_READ)
        return "a sample does not carry its group's counts (:S)";
    if ((modifiers & (GUEST | HOST)) == GUEST || (modifiers & (USER | KERNEL | HYPERVISOR)) == HYPERVISOR)
        return "there is no guest (:G) or hypervisor (:h) to count apart from the program";
    return NULL;
}

void modifiers_apply(modifier_set modifiers, struct event *event)
{
    bool all_rings = !(modifiers & (USER | KERNEL | HYPERVISOR));
    event->usr = all_rings || modifiers & USER;
    event->os = all_rings || modifiers & KERNEL;
    event->pinned = modifiers & PINNED;
    event->weak = modifiers & WEAK;
    event->exclusive = modifiers & EXCLUSIVE;
    if (!event->unsupported && !event->refusal)
        event->refusal = refusal_of(modifiers);
}

void modifiers_rename(modifier_set own, modifier_set of_group, struct event *event)
{
    struct text name = {event->name, sizeof event->name, text_length(event->name)};
    modifier_set added = of_group & (modifier_set)~own & (USER | KERNEL);
    char last = event->name[name.length - 1];
    if (added && !own && last != '/' && last != ':')
        text_add(&name, ":");
    for_each_bit (bit, added)
        text_add(&name, "%c", letters[bit]);
}
