rossi_kernel_library(probes)
rossi_add_kernels(probes probes.c)
rossi_unit_test(primitives SOURCES primitives.c LIBRARIES rossi_probes rossi_stream)
rossi_unit_test(portable_accuracy SOURCES accuracy.c)
