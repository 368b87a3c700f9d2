rossi_unit_test(ut_search SOURCES search.c)
target_compile_options(test_ut_search PRIVATE -ffp-contract=off)
