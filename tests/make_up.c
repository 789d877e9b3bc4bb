/* make-up SAMPLES FUNCTIONS SEED [SLOWDOWN [NAME]]: a capture with known contents, on standard output. */
#include <stdlib.h>

#include "tests/unit/support/made_up.h"

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    write_made_up(stdout, &(struct made_up){.samples = strtoul(argv[1], NULL, 10),
                                            .functions = (unsigned)strtoul(argv[2], NULL, 10),
                                            .seed = strtoul(argv[3], NULL, 10),
                                            .slowdown = argc > 4 ? strtod(argv[4], NULL) : 1,
                                            .first_name = argc > 5 ? argv[5] : NULL});
    return 0;
}
