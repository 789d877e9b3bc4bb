/* For ring 0 and for Linux. The inner region has 200,000, 400,000 and 600,000 instructions. */
#include <bareperf_marks.h>

static inline __attribute__((always_inline)) void spin(long rounds)
{
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds));
}

int main(void)
{
    spin(1000000);
    bareperf_resume();
    for (int i = 1; i <= 3; i++) {
        bareperf_begin("outer");
        bareperf_begin("inner");
        spin(100000L * i);
        bareperf_end("inner");
        bareperf_end("outer");
    }
    bareperf_pause();
    spin(1000000);
    return 0;
}
