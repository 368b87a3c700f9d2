rossi_kernel_library(toys)
rossi_add_kernels(toys toys/count_up.c toys/keep_odd.c)
rossi_unit_test(runner SOURCES runner.c
                LIBRARIES rossi_toys rossi_kernels rossi_configuration rossi_stream)
rossi_unit_test(pool SOURCES pool.c LIBRARIES rossi_kernels rossi_stream)
