rossi_unit_test(sim_numbers SOURCES numbers.c LIBRARIES rossi_sim)
