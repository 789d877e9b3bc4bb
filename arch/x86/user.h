/* Running code in ring 3: the way there, and the two ways back. */
#pragma once

/* Offsets in struct user_cpu. */
#define USER_FRAME      512
#define USER_VECTOR     632
#define USER_RIP        648
#define USER_RFLAGS     664
#define USER_RSP        672
#define USER_PUSH_START 688
#define USER_OWN_RSP    696
#define USER_ON_CALL    704

#ifndef __ASSEMBLER__

#include "arch/x86/address_space.h"
#include "arch/x86/cpu.h"

/* Brings a CPU out of ring 3, or wakes it. It is in the one priority class that is accepted there. */
#define VECTOR_KICK 0xF1U

#define LEGACY_VECTOR_BYTES 512U /* what FXSAVE stores */
#define VECTORS_ALIGNMENT   64U

/* One CPU's. It must lie where the program's address space maps it, as on the CPU's stack. */
struct user_cpu {
    /* While we run, the program's registers. Our code changes no vector register but those of FXSAVE. */
    _Alignas(16) uint8_t legacy[LEGACY_VECTOR_BYTES];
    struct trap_frame frame;

    uintptr_t push_start, own_rsp;
    bool (*on_call)(
        struct user_cpu *user); /* true to go straight back, with RIP and the flags as they were */
    uint64_t fault_address;     /* of the last trap */

    struct cpu *cpu;
    uint64_t page_table;
    bool hides_our_memory;
    fault_handler *on_own_fault;
    struct direct_nmi nmi, *own_nmi;
};

/* A thread that is on no CPU. */
struct user_context {
    struct trap_frame frame;
    uint64_t fs_base, gs_base;
    void *vectors; /* user_vector_bytes() of them, with VECTORS_ALIGNMENT */
};

/*
 * Until user_close(), the calling CPU can run ring 3 in `space`. If that hides memory which we use, NMIs
 * switch to our own tables, and the caller must do so with user_show_ours(). cpu_restore() undoes the rest.
 */
void user_open(struct user_cpu *user, struct cpu *cpu, const struct address_space *space,
               bool hides_our_memory, struct direct_nmi *nmi, bool (*on_call)(struct user_cpu *user));
void user_close(struct user_cpu *user);

void user_show_ours(const struct user_cpu *user);

/* Loads the program's tables, which empties the TLB. */
void user_show_program(const struct user_cpu *user);

/* Runs `frame` until on_call() returns false, or there is a trap or a kick. True for those two. */
bool user_enter(struct user_cpu *user);

/* The registers and flags of a new program. */
void user_start_context(struct user_context *context, uintptr_t ip, uintptr_t sp);

/* The bases of FS and GS are loaded, but not saved: only a system call changes them. */
void user_save(const struct user_cpu *user, struct user_context *context);
void user_load(struct user_cpu *user, const struct user_context *context);
void user_load_bases(const struct user_context *context);

size_t user_vector_bytes(void);

/* The first part of those, which is what a signal handler gets a copy of. It lacks AMX's 8 KiB. */
size_t user_signal_vector_bytes(void);

/* Puts the registers of that part in their initial state. */
void user_reset_vectors(void *vectors);

/* Replaces that part with a copy that the program has had, less whatever would make loading it fault. */
void user_accept_vectors(void *vectors, const void *copy);

/* Keeps what a program may choose of its flags. */
uint64_t user_flags(uint64_t rflags);

#endif
