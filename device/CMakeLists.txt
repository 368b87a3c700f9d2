# One line for each algorithm.

rossi_kernels(filters/all_events.c)
rossi_kernels(filters/and.c)
rossi_kernels(filters/not.c)
rossi_kernels(filters/or.c)
