rossi_unit_test(sim_numbers SOURCES numbers.c LIBRARIES rossi_sim)
rossi_unit_test(sim_physics SOURCES physics.c LIBRARIES rossi_simulation)
rossi_unit_test(sim_kernels SOURCES kernels.c LIBRARIES rossi_simulation)
