/* Intel SDM vol. 2A, "CPUID"; AMD APM vol. 3, "Obtaining Processor Information Via the CPUID Instruction". */
#include "arch/x86/cpu_facts.h"

#include "arch/x86/core/access.h"
#include "arch/x86/core/cpuid_bits.h"
#include "lib/base/bits.h"
#include "lib/base/text.h"

#define LEAF_TOPOLOGY 0xBU
#define LEAF_NAME     0x80000002U

static struct cpuid_leaf read_if_there(uint32_t leaf, uint32_t subleaf)
{
    return cpuid_read(leaf & LEAF_EXTENDED, 0).eax >= leaf ? cpuid_read(leaf, subleaf)
                                                           : (struct cpuid_leaf){0};
}

/* A processor that lacks the leaf is taken to have one thread a core. */
struct topology cpu_facts_topology(void)
{
    const struct cpuid_leaf cores = read_if_there(LEAF_TOPOLOGY, 1);
    if (cores.ebx)
        return (struct topology){bit_field(cpuid_read(LEAF_TOPOLOGY, 0).eax, 4, 0),
                                 bit_field(cores.eax, 4, 0)};
    struct topology topology = {0};
    while (BIT64(topology.package_shift) < bit_field(cpuid_read(LEAF_SIGNATURE, 0).ebx, 23, 16))
        topology.package_shift++;
    return topology;
}

void cpu_facts_name(char name[CPU_NAME_SIZE])
{
    const struct cpuid_leaf leaves[4] = {read_if_there(LEAF_NAME, 0), read_if_there(LEAF_NAME + 1, 0),
                                         read_if_there(LEAF_NAME + 2, 0)};
    const char *start = (const char *)leaves;
    struct text text = text_over(name, CPU_NAME_SIZE);
    while (*start == ' ')
        start++;
    text_add(&text, "%s", start);
}

void cpu_facts_flags(char flags[CPU_FLAGS_SIZE])
{
    const struct cpuid_leaf basic = cpuid_read(LEAF_SIGNATURE, 0), more = read_if_there(LEAF_FEATURES, 0);
    const struct cpuid_leaf amd = read_if_there(LEAF_AMD_FEATURES, 0);
    const uint32_t words[] = {basic.edx, amd.edx, basic.ecx, amd.ecx, more.ebx, more.ecx, more.edx};
    /* clang-format off */
    static const char *const names[LENGTH(words)][32] = {
        {[0] = "fpu", [4] = "tsc", [8] = "cx8", [15] = "cmov", [19] = "clflush", [23] = "mmx", "fxsr", "sse", "sse2", [28] = "ht"},
        {[11] = "syscall", [20] = "nx", [26] = "pdpe1gb", "rdtscp", [29] = "lm"},
        {"pni", "pclmulqdq", [9] = "ssse3", [12] = "fma", "cx16", [19] = "sse4_1", "sse4_2", [22] = "movbe", "popcnt",
         [25] = "aes", "xsave", [28] = "avx", "f16c", "rdrand", "hypervisor"},
        {"lahf_lm", [5] = "abm", "sse4a", [8] = "3dnowprefetch", [11] = "xop", [16] = "fma4"},
        {[3] = "bmi1", "hle", "avx2", [8] = "bmi2", "erms", [11] = "rtm", [16] = "avx512f", "avx512dq", "rdseed", "adx",
         [21] = "avx512ifma", [23] = "clflushopt", "clwb", [28] = "avx512cd", "sha_ni", "avx512bw", "avx512vl"},
        {[1] = "avx512vbmi", [6] = "avx512_vbmi2", [8] = "gfni", "vaes", "vpclmulqdq", "avx512_vnni", "avx512_bitalg",
         [14] = "avx512_vpopcntdq", [22] = "rdpid"},
        {[4] = "fsrm", [22] = "amx_bf16", "avx512_fp16", "amx_tile", "amx_int8"},
    };
    /* clang-format on */
    struct text text = text_over(flags, CPU_FLAGS_SIZE);
    for (size_t word = 0; word < LENGTH(words); word++)
        for_each_bit (bit, words[word])
            if (names[word][bit])
                text_add(&text, " %s", names[word][bit]);
}
