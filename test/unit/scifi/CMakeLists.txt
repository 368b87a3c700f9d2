rossi_unit_test(vote SOURCES vote.c LIBRARIES m)
