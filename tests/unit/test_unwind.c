/* Each way of finding a caller, on code and stacks that are made by hand. */
#include <string.h>

#include "lib/unwind/unwind.h"
#include "tests/unit/support/images.h"

enum {
    BASE = 0x100000,
    STACK = 0x800000,
    MAIN = IMAGE_CODE,
    MIDDLE = IMAGE_CODE + 0x40,
    LEAF = IMAGE_CODE + 0x80,
    OTHER = IMAGE_CODE + 0xC0,
    /* Return addresses. */
    FROM_MIDDLE = BASE + MAIN + 0x15,
    FROM_OTHER = BASE + MAIN + 0x25,
    FROM_POINTER = BASE + MAIN + 0x33,
    FROM_LEAF = BASE + MIDDLE + 0x25,
};

static uint8_t image[IMAGE_BYTES];
static uint64_t stack[32], stack_top;
static struct unwinder unwinder;

static int set_up(void **state)
{
    (void)state;
    make_pe(image);
    put_call(image, MAIN + 0x10, MIDDLE);
    put_call(image, MAIN + 0x20, OTHER);
    PUT_BYTES(image, MAIN + 0x30, "\xFF\x50\x18"); /* call *0x18(%rax) */
    put_call(image, MIDDLE + 0x20, LEAF);
    PUT_BYTES(image, OTHER, "\xC3");
    PUT_BYTES(image, MAIN + 0x33, "\xCC");
    memset(stack, 0, sizeof stack);
    stack_top = 0;
    return 0;
}

/* `expected` has the return addresses, negated where they should be inferred, and ends with 0. */
static void assert_callers(uint32_t ip, uint64_t fp, const int64_t *expected)
{
    struct image_map map = {0};
    memset(&unwinder, 0, sizeof unwinder);
    image_set_pe(image_map_add(&map, BASE, IMAGE_BYTES, format_string("image"), 0), image, IMAGE_BYTES);

    /* The second time, the callers are those that the unwinder remembers. */
    for (unsigned round = 0; round < 2; round++) {
        unwind(
            &unwinder, &map,
            &(struct snapshot){0, {BASE + ip, STACK, fp}, bytes_over(stack, sizeof stack), stack_top, false});
        const struct stack_frame *frame = &unwinder.frames[unwinder.depth - 1];
        for (const int64_t *caller = expected; *caller; caller++, frame--) {
            assert_ptr_not_equal(frame, unwinder.frames);
            assert_int_equal((frame->inferred ? -1 : 1) * (int64_t)(frame[-1].address + 1), *caller);
        }
        assert_ptr_equal(frame, unwinder.frames);
    }
    image_map_free(&map);
}

static void a_caller_whose_call_went_elsewhere_is_not_taken(void **state)
{
    (void)state;
    PUT_BYTES(image, LEAF, "\xC3");
    memcpy(stack, (uint64_t[]){FROM_OTHER, FROM_LEAF}, 16);
    assert_callers(LEAF, 0, (int64_t[]){0});
    assert_true(unwinder.is_cut);
}

static void a_return_address_beyond_the_copy_cuts_the_stack(void **state)
{
    (void)state;
    PUT_BYTES(image, LEAF, "\x48\x81\xC4\x00\x10\x00\x00\xC3"); /* add $4096, %rsp; ret */
    stack[0] = FROM_LEAF;
    assert_callers(LEAF, 0, (int64_t[]){0});
    assert_true(unwinder.is_cut);
}

static void only_the_top_of_the_stack_is_a_root(void **state)
{
    (void)state;
    PUT_BYTES(image, LEAF, "\xC3");
    stack_top = STACK + sizeof stack;
    assert_callers(LEAF, 0, (int64_t[]){0});
    assert_false(unwinder.is_cut);
    stack_top += 4096;
    assert_callers(LEAF, 0, (int64_t[]){0});
    assert_true(unwinder.is_cut);
}

static void an_interrupt_handler_has_no_caller(void **state)
{
    (void)state;
    PUT_BYTES(image, LEAF, "\x48\xCF"); /* iretq */
    stack[0] = FROM_POINTER;
    assert_callers(LEAF, 0, (int64_t[]){0});
}

static void a_tail_call_is_followed(void **state)
{
    (void)state;
    PUT_BYTES(image, OTHER, "\xEB\xBE"); /* jmp LEAF */
    PUT_BYTES(image, LEAF, "\xC3");
    stack[0] = FROM_OTHER;
    assert_callers(LEAF, 0, (int64_t[]){-FROM_OTHER, 0});
}

static void add_pdata(void)
{
    put(image, IMAGE_EXCEPTIONS, UINT64_C(12) << 32 | IMAGE_DATA, 8);
    memcpy(image + IMAGE_DATA, (uint32_t[]){LEAF, OTHER, IMAGE_DATA + 12}, 12);
}

static void pdata_restores_rbp_that_was_saved_by_a_move(void **state)
{
    (void)state;
    add_pdata();
    PUT_BYTES(image, IMAGE_DATA + 12, "\1\x09\3\0\x09\x54\1\0\4\x22"); /* RBP at 8, of 24 bytes */
    PUT_BYTES(image, MIDDLE + 0x25, "\xC9\xC3");                       /* leave; ret */
    memcpy(stack, (uint64_t[]){0, STACK + 40, 0, FROM_LEAF, 0, 0, FROM_MIDDLE}, 56);
    assert_callers(LEAF + 0x10, 1234, (int64_t[]){FROM_LEAF, FROM_MIDDLE, 0});
}

static void pdata_knows_an_epilogue_that_ends_in_a_jump(void **state)
{
    (void)state;
    add_pdata();
    PUT_BYTES(image, IMAGE_DATA + 12, "\1\5\2\0\5\x32\1\x60");
    PUT_BYTES(image, LEAF + 0x10, "\x5E\xEB\x2D"); /* pop %rsi; jmp OTHER */
    memcpy(stack, (uint64_t[]){0, FROM_POINTER}, 16);
    assert_callers(LEAF + 0x10, 0, (int64_t[]){FROM_POINTER, 0});
}

static void assembly_that_pdata_leaves_out_keeps_its_caller(void **state)
{
    (void)state;
    add_pdata();
    PUT_BYTES(image, IMAGE_DATA + 12, "\1\0\0\0");
    PUT_BYTES(image, OTHER, "\x56\x90\x5E\xC3"); /* push %rsi; nop; pop %rsi; ret */
    memcpy(stack, (uint64_t[]){FROM_POINTER, FROM_OTHER}, 16);
    assert_callers(OTHER + 1, 0, (int64_t[]){-FROM_OTHER, 0});
}

static void the_way_to_a_return_tells_the_frame_size_and_where_rbp_went(void **state)
{
    (void)state;
    /* 1: movabs $..., %rax; test %eax, %eax; je 2f; jmp 1b; 2: add $16, %rsp; pop %rbp; ret */
    PUT_BYTES(image, LEAF,
              "\x48\xB8\xC3\xC3\xC3\xC3\xC3\xC3\xC3\xC3\x85\xC0\x74\x02\xEB\xF0"
              "\x48\x83\xC4\x10\x5D\xC3");
    PUT_BYTES(image, MIDDLE + 0x25, "\xC9\xC3"); /* leave; ret */
    memcpy(stack, (uint64_t[]){FROM_LEAF, 0, STACK + 40, FROM_LEAF, FROM_MIDDLE, 0, FROM_MIDDLE}, 56);
    assert_callers(LEAF, 1234, (int64_t[]){-FROM_LEAF, FROM_MIDDLE, 0});
}

static void a_function_that_never_returns_may_still_have_a_frame_pointer(void **state)
{
    (void)state;
    PUT_BYTES(image, MIDDLE, "\x55\x48\x89\xE5\xEB\xFE"); /* push %rbp; mov %rsp, %rbp; jmp . */
    memcpy(stack, (uint64_t[]){FROM_MIDDLE, 0, FROM_POINTER}, 24);
    assert_callers(MIDDLE + 4, STACK + 8, (int64_t[]){FROM_POINTER, 0});
}

static void pdata_is_right_in_the_prologue_the_body_and_the_epilogue(void **state)
{
    static const struct {
        uint32_t ip;
        size_t slot;
    } places[] = {{MIDDLE, 0}, {MIDDLE + 1, 1}, {MIDDLE + 0x10, 5}, {MIDDLE + 0x30, 1}, {MIDDLE + 0x31, 0}};
    (void)state;
    PUT_BYTES(image, MIDDLE + 0x30, "\x5E\xC3"); /* pop %rsi; ret */
    put(image, IMAGE_EXCEPTIONS, UINT64_C(12) << 32 | IMAGE_DATA, 8);
    memcpy(image + IMAGE_DATA, (uint32_t[]){MIDDLE, LEAF, IMAGE_DATA + 12}, 12);
    PUT_BYTES(image, IMAGE_DATA + 12, "\1\5\2\0\5\x32\1\x60"); /* 32 bytes at 5, after a push at 1 */
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        for (size_t slot = 0; slot < 8; slot++)
            stack[slot] = slot < places[i].slot ? FROM_OTHER : slot == places[i].slot ? FROM_MIDDLE : 0;
        assert_callers(places[i].ip, 0, (int64_t[]){FROM_MIDDLE, 0});
    }

    memset(image + IMAGE_DATA, 0, 20); /* as edk2's GenFw leaves it */
    memcpy(stack, (uint64_t[]){FROM_OTHER, FROM_MIDDLE}, 16);
    assert_callers(MIDDLE + 0x30, 0, (int64_t[]){-FROM_MIDDLE, 0});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_caller_whose_call_went_elsewhere_is_not_taken, set_up),
        cmocka_unit_test_setup(a_return_address_beyond_the_copy_cuts_the_stack, set_up),
        cmocka_unit_test_setup(only_the_top_of_the_stack_is_a_root, set_up),
        cmocka_unit_test_setup(an_interrupt_handler_has_no_caller, set_up),
        cmocka_unit_test_setup(pdata_restores_rbp_that_was_saved_by_a_move, set_up),
        cmocka_unit_test_setup(pdata_knows_an_epilogue_that_ends_in_a_jump, set_up),
        cmocka_unit_test_setup(assembly_that_pdata_leaves_out_keeps_its_caller, set_up),
        cmocka_unit_test_setup(a_tail_call_is_followed, set_up),
        cmocka_unit_test_setup(the_way_to_a_return_tells_the_frame_size_and_where_rbp_went, set_up),
        cmocka_unit_test_setup(a_function_that_never_returns_may_still_have_a_frame_pointer, set_up),
        cmocka_unit_test_setup(pdata_is_right_in_the_prologue_the_body_and_the_epilogue, set_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
