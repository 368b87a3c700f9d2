add_library(rossi_stream STATIC
  arguments.c
  decide.c
  pool.c
  registry.c
  runner.c
  select/stage.c
  sequence.c
  step.c
  upload.c
  backend/backend.c
  backend/cpu.c
  backend/gpu/driver.c
  backend/gpu/gpu.c
  backend/gpu/transfer.c
  backend/simt/simt.c)
target_link_libraries(rossi_stream PUBLIC rossi_base rossi_simt ${CMAKE_DL_LIBS})

# What the `simt` build of a kernel calls.
add_library(rossi_simt STATIC backend/simt/fibre.c backend/simt/team.c)
target_link_libraries(rossi_simt PUBLIC rossi_base Threads::Threads)

rossi_kernels(kernels.c select/kernel.c)
