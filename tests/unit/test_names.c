#include "unit.h"

#include "filter/filter.h"
#include "symbols/demangle.h"
#include "symbols/lambdas.h"
#include "symbols/perf_map.h"

TEST(symbols_become_short_names)
{
    static const char *const cases[][2] = {
        {"read@@GLIBC_2.2.5", "read"},
        {"parse.isra.0.cold", "parse"},
        {"main._omp_fn.0", "main._omp_fn.0"},
        {"_ZN2ns4nameB5cxx11Ei.part.0", "ns::name"},
        {"_Z3maxIiET_S0_S0_", "max<int>"},
        {"_ZN3app4work3run17h0123456789abcdefE.llvm.42", "app::work::run"},
        {"_RNvNtCs1234_3app4work3run", "app::work::run"},
        {"_D4grid__T4GridTlZQi4stepMFNbNilZv", "grid.Grid!(long).Grid.step"},
        {"solve.omp_outlined_debug__", "solve"},
        {"grid__step", "grid__step"},
        {"Grid_step_info", "Grid_step_info"},
        {"_Zbroken", "_Zbroken"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(function_name_deinit)
        struct function_name name = function_name_from_symbol(cases[i][0], DIALECT_COMMON);
        assert_string_equal(name.brief, cases[i][1]);
    }
    CLEANUP(function_name_deinit)
    struct function_name go = function_name_from_symbol("main.cold", DIALECT_GO);
    assert_string_equal(go.brief, "main.cold");
}

static char *brief_name(const char *symbol, enum dialect dialect)
{
    CLEANUP(function_name_deinit)
    struct function_name name = function_name_from_symbol(symbol, dialect);
    return TAKE(name.brief);
}

static enum dialect dialect_with(const char *name)
{
    struct symbol symbol = {.name = name};
    return dialect_of_symbols(&(struct symtab){.symbols = {&symbol, 1, 1}});
}

TEST(a_programs_language_decides_what_symbols_mean)
{
    enum dialect ada = dialect_with("adainit");
    assert_gives(brief_name("app__grid__step.4", ada), "app.grid.step");
    assert_gives(brief_name("_ada_app.cold", ada), "app");
    assert_gives(brief_name("__gnat_malloc", ada), "__gnat_malloc");
    enum dialect haskell = dialect_with("ZCMain_main_info");
    assert_gives(brief_name("Main_zdwspinzq_info", haskell), "Main.spin'");
    assert_gives(brief_name("base_GHCziBase_zpzp_info", haskell), "GHC.Base.++");
    assert_gives(brief_name("stg_ap_p_info", haskell), "stg_ap_p_info");
    assert_gives(brief_name("A_info", haskell), "A_info");
    enum dialect ocaml = dialect_with("caml_program");
    assert_gives(brief_name("camlStdlib__List__fold_left_380", ocaml), "Stdlib.List.fold_left");
    assert_gives(brief_name("caml_alloc", ocaml), "caml_alloc");
    assert_int_equal(dialect_with("main"), DIALECT_COMMON);
}

TEST(long_symbols_are_demangled_and_deep_ones_are_survived)
{
    char symbol[100001] = "_Z4wide";
    memset(symbol + strlen("_Z4wide"), 'i', 5000);
    assert_gives(brief_name(symbol, DIALECT_COMMON), "wide");
    memset(symbol + strlen("_Z4wide"), 'P', sizeof symbol - 2 - strlen("_Z4wide"));
    symbol[sizeof symbol - 2] = 'i';
    assert_gives(brief_name(symbol, DIALECT_COMMON), "wide");
}

TEST(lambdas_are_named_by_line)
{
    assert_gives(lambda_name("a::f(b::c) const::$_0::operator()", 7), "a::f::{lambda at line 7}");
    assert_gives(lambda_name("f()::{lambda()#1}::operator()() const::{lambda(auto:1)#2}::"
                             "operator()<a::b>",
                             7),
                 "f::{lambda}::{lambda at line 7}");
    assert_null(lambda_name("call<f()::$_0>::operator()", 7));
}

TEST(template_arguments_are_left_out)
{
    assert_gives(name_without_templates("a<b<c>, d>::operator<<", "<>"), "a<>::operator<<");
    assert_gives(name_without_templates("<T as Trait>::f<fn() -> u8>", ""), "<T as Trait>::f");
}

static bool is_hidden(char *methods, const char *name)
{
    return filter_hides(&(struct filter){.methods = methods},
                        &(struct function){name, "/bin/app", "", 0}, false);
}

TEST(patterns_choose_functions_and_namespaces)
{
    assert_false(is_hidden("geo", "geo::Box<int>::fill"));
    assert_false(is_hidden("geo::Box", "geo::Box<int>::fill"));
    assert_true(is_hidden("geo", "geometry::area"));
    assert_true(is_hidden("geo::*, !*::fill", "geo::Box<int>::fill"));
    assert_false(is_hidden("-other", "geo::area"));
    assert_false(is_hidden("x,pair<a, b>::operator[]", "pair<a, b>::operator[]"));
    assert_true(is_hidden("with-source", "geo::area"));
}

TEST(an_operators_sign_is_no_bracket)
{
    assert_false(is_hidden("operator<,operator>", "operator<"));
    assert_false(is_hidden("operator<,operator>", "operator>"));
    assert_true(is_hidden("operator<,operator>", "operator<<"));
    assert_false(is_hidden("a::operator<<,f(int, int),b::operator->", "f(int, int)"));
    assert_false(is_hidden("operator<=,operator(),operator>=", "operator>="));
    assert_false(is_hidden("f<&a::operator>, 2>,g", "f<&a::operator>, 2>"));
    assert_false(is_hidden("cooperator<a, b>,g", "cooperator<a, b>"));
    assert_false(is_hidden("operator-", "operator-<int>"));
}

TEST(a_programs_own_code_is_no_runtime)
{
    assert_true(function_is_runtime(&(struct function){"malloc", "/lib/libc.so.6", "malloc.c", 1}));
    assert_true(
        function_is_runtime(&(struct function){"core::ptr::read", "/app", "/rustc/1/ptr.rs", 1}));
    assert_false(function_is_runtime(&(struct function){"core::step", "/app", "/src/core.cpp", 1}));
    assert_false(function_is_runtime(&(struct function){"__grid_MOD_step", "/app", "", 0}));
    assert_false(function_is_runtime(&(struct function){"hash", "/lib/libcrypto.so.3", "", 0}));
}

TEST(perf_maps_are_read_in_pieces)
{
    CLEANUP(perf_map_deinit) struct perf_map map = {0};
    static const char text[] = "1000 100 old\nnonsense\n0x1040 0x10 new one\r\n2000 10 unfinished";
    for (size_t i = 0; i < sizeof text - 1; i++)
        perf_map_feed(&map, text + i, 1);
    assert_string_equal(perf_map_find(&map, 0x1040), "new one");
    assert_string_equal(perf_map_find(&map, 0x1050), "old");
    assert_null(perf_map_find(&map, 0x1100));
    assert_null(perf_map_find(&map, 0x2000));
    perf_map_feed(&map, "\n", 1);
    assert_string_equal(perf_map_find(&map, 0x2000), "unfinished");
}

RUN_TESTS(cmocka_unit_test(symbols_become_short_names),
          cmocka_unit_test(a_programs_language_decides_what_symbols_mean),
          cmocka_unit_test(long_symbols_are_demangled_and_deep_ones_are_survived),
          cmocka_unit_test(lambdas_are_named_by_line),
          cmocka_unit_test(template_arguments_are_left_out),
          cmocka_unit_test(patterns_choose_functions_and_namespaces),
          cmocka_unit_test(an_operators_sign_is_no_bracket),
          cmocka_unit_test(a_programs_own_code_is_no_runtime),
          cmocka_unit_test(perf_maps_are_read_in_pieces))
