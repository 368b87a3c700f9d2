add_library(rossi_stream STATIC
  arguments.c
  decide.c
  pool.c
  registry.c
  runner.c
  sequence.c
  step.c
  upload.c
  backend/backend.c
  backend/cpu.c)
target_link_libraries(rossi_stream PUBLIC rossi_base)

rossi_kernels(kernels.c)
