/* With no argument, prints the machine's state. With a NAME, leaves one piece of it changed. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define READ(instruction)                                                                                    \
    ({                                                                                                       \
        uint64_t value;                                                                                      \
        __asm__ volatile("" instruction : "=r"(value));                                                      \
        value;                                                                                               \
    })
#define SET_BITS(place, bits)                                                                                \
    __asm__ volatile("mov %%" place ", %%rax; or $" bits ", %%rax; mov %%rax, %%" place ::: "rax")

#define MSR_APIC_SPURIOUS 0x80FU
#define MSR_APIC_TIMER    0x832U
#define MSR_APIC_LVTPC    0x834U
#define MSR_APIC_COUNT    0x838U
#define MSR_GS_BASE       0xC0000101U

struct __attribute__((packed)) table_register {
    uint16_t limit;
    void *base;
};

static _Alignas(4096) char page[4096];

static uint32_t read_msr(uint32_t msr)
{
    uint32_t low;
    __asm__ volatile("rdmsr" : "=a"(low) : "c"(msr) : "rdx");
    return low;
}

static void write_msr(uint32_t msr, uint32_t value)
{
    __asm__ volatile("wrmsr" : : "c"(msr), "a"(value), "d"(0));
}

static void print_state(void)
{
    struct table_register idt, gdt;
    uint32_t mxcsr;
    uint16_t x87;
    const uint64_t vector = READ("vextractf128 $1, %%ymm15, %%xmm0; vmovq %%xmm0, %0");
    __asm__ volatile("stmxcsr %0; fnstcw %1; sidt %2; sgdt %3"
                     : "=m"(mxcsr), "=m"(x87), "=m"(idt), "=m"(gdt));
    printf("flags %lx cr0 %lx cr3 %lx cr4 %lx dr0 %lx dr7 %lx\n", READ("pushf; pop %0") & ~UINT64_C(0x8D5),
           READ("mov %%cr0, %0"), READ("mov %%cr3, %0"), READ("mov %%cr4, %0"), READ("mov %%dr0, %0"),
           READ("mov %%dr7, %0"));
    printf("mxcsr %x x87 %x ymm15 %lx idt %p gdt %p\n", mxcsr, x87, vector, idt.base, gdt.base);
    printf("cr2 %lx timer %x\n", READ("mov %%cr2, %0"), read_msr(MSR_APIC_COUNT));
    printf("apic %x %x gs %x\n", read_msr(MSR_APIC_SPURIOUS), read_msr(MSR_APIC_TIMER),
           read_msr(MSR_GS_BASE));
}

static struct table_register moved(struct table_register table)
{
    table.base = memcpy(page, table.base, table.limit + 1U);
    return table;
}

static void change_tables(const char *name)
{
    struct table_register idt, gdt;
    __asm__ volatile("sidt %0; sgdt %1" : "=m"(idt), "=m"(gdt));
    if (strcmp(name, "idt") == 0) {
        idt = moved(idt);
        __asm__ volatile("lidt %0" : : "m"(idt) : "memory");
    } else if (strcmp(name, "gdt") == 0) {
        gdt = moved(gdt);
        __asm__ volatile("lgdt %0" : : "m"(gdt) : "memory");
    } else if (strcmp(name, "cr3") == 0) {
        memcpy(page, (const void *)(READ("mov %%cr3, %0") & -sizeof page), sizeof page);
        __asm__ volatile("mov %0, %%cr3" : : "r"(page) : "memory");
    }
}

static void change_registers(const char *name)
{
    if (strcmp(name, "flags") == 0) {
        __asm__ volatile("pushf; orl $0x40600, (%rsp); popf");
    } else if (strcmp(name, "control") == 0) {
        SET_BITS("cr0", "0x40000008");
        SET_BITS("cr2", "5");
        SET_BITS("cr4", "4");
    } else if (strcmp(name, "debug") == 0) {
        SET_BITS("dr0", "0x1000");
        SET_BITS("dr7", "1");
    } else if (strcmp(name, "vectors") == 0) {
        __asm__ volatile("ldmxcsr %0; fldcw %1; vcmptrueps %%ymm15, %%ymm15, %%ymm15"
                         :
                         : "m"((uint32_t){0xFFC0}), "m"((uint16_t){0xC7F}));
    } else if (strcmp(name, "apic") == 0) {
        write_msr(MSR_APIC_TIMER, 0x20040);
        write_msr(MSR_APIC_COUNT, 100000);
        write_msr(MSR_APIC_LVTPC, 0x10400);
        write_msr(MSR_APIC_SPURIOUS, read_msr(MSR_APIC_SPURIOUS) & ~0x100U);
    } else if (strcmp(name, "gs") == 0) {
        write_msr(MSR_GS_BASE, 0x1000);
    }
}

static void overrun(const char *name)
{
    char *volatile start = strcmp(name, "bss") == 0 ? page : malloc(16);
    if (strcmp(name, "bss") == 0 || strcmp(name, "heap") == 0)
        memset(start, 0xFF, 1 << 20);
    if (strcmp(name, "under") == 0)
        memset(start - (1 << 16), 0xFF, 1 << 16);
} /* NOLINT(clang-analyzer-unix.Malloc): the heap is ruined */

int main(int count, char **arguments)
{
    if (count == 1) {
        print_state();
        return 0;
    }
    overrun(arguments[1]);
    change_tables(arguments[1]);
    change_registers(arguments[1]);
}
