/* Demangling, with the real tools. The names are from g++ 12, rustc 1.95 and clang 14 for Windows. */
#include <stdlib.h>

#include "host/symbols/symbolizer.h"
#include "lib/base/bits.h"
#include "tests/unit/support/unit.h"

static const struct {
    const char *mangled, *plain;
} names[] = {
    {"main", "main"},
    {"_ZN12_GLOBAL__N_16hiddenEi", "(anonymous namespace)::hidden(int)"},
    {"_ZN3geo3sumIlEET_RKSt6vectorIS1_SaIS1_EE",
     "long geo::sum<long>(std::vector<long, std::allocator<long> > const&)"},
    {"_ZNK3geo4GridixEi.cold", "geo::Grid::operator[](int) const [clone .cold]"},

    /* Rust's legacy scheme. */
    {"_ZN6shapes3run17h105d5bd593d74d1fE", "shapes::run"},
    {"_ZN6shapes3run28_$u7b$$u7b$closure$u7d$$u7d$17ha05225ab2e7b6ee8E", "shapes::run::{{closure}}"},
    {"_ZN54_$LT$shapes..Grid$LT$T$GT$$u20$as$u20$shapes..Area$GT$4area17h8d8f9db0c86591e9E",
     "<shapes::Grid<T> as shapes::Area>::area"},
    {"_ZN87_$LT$$LP$$RF$$u5b$u8$u3b$$u20$4$u5d$$C$$BP$const$u20$u8$RP$$u20$as$u20$shapes..Area$GT$4area"
     "17h481d374729af3fa7E",
     "<(&[u8; 4],*const u8) as shapes::Area>::area"},

    /* Rust's v0. */
    {"_RNCNvCs5OopQKGS3lm_6shapes3run0B3_", "shapes::run::{closure#0}"},
    {"_RNvCs5OopQKGS3lm_6shapesu9gre_6ka8i", "shapes::größe"},
    {"_RNvXCs5OopQKGS3lm_6shapesINtB2_4GridmENtB2_4Area4areaB2_",
     "<shapes::Grid<u32> as shapes::Area>::area"},

    /* Names that only look mangled stay, and do not shift the results of those after them. */
    {"_Reset", "_Reset"},
    {"?unknown", "?unknown"},
    {"", ""},

    {"?at@Grid@geo@@QEBAHH@Z", "geo::Grid::at(int) const"},
    {"_ZN3geo4GridD1Ev = Free = _ZN3geo4GridD2Ev", "geo::Grid::~Grid() = Free = geo::Grid::~Grid()"},
    {"_ZN5alloc3vec16Vec$LT$T$C$A$GT$3len17h826411aeda1f73c6E (inlined)",
     "alloc::vec::Vec<T,A>::len (inlined)"},
};

static struct profile demangled(void)
{
    struct profile profile = {0};
    for (size_t i = 0; i < LENGTH(names); i++)
        *vector_add(&profile.symbols) = (struct symbol){i, 1, format_string("%s", names[i].mangled)};
    symbolize_demangle(profile_symbols(&profile));
    return profile;
}

static void free_symbols(struct profile *profile)
{
    for (size_t i = 0; i < profile->symbols.count; i++)
        free((char *)profile->symbols.items[i].name);
    free(profile->symbols.items);
}

static void every_scheme_is_demangled_in_one_profile(void **state)
{
    (void)state;
    struct profile profile = demangled();
    for (size_t i = 0; i < LENGTH(names); i++)
        assert_string_equal(profile.symbols.items[i].name, names[i].plain);
    free_symbols(&profile);
}

static void names_stay_mangled_without_the_cross_tool(void **state)
{
    (void)state;
    setenv("CROSS", "missing-", true);
    struct profile profile = demangled();
    for (size_t i = 0; i < LENGTH(names); i++)
        if (names[i].mangled[0] == '_')
            assert_string_equal(profile.symbols.items[i].name, names[i].mangled);
    free_symbols(&profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_scheme_is_demangled_in_one_profile),
        cmocka_unit_test(names_stay_mangled_without_the_cross_tool),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
