add_library(rossi_stream STATIC
  apply.c
  arguments.c
  banks/spans.c
  banks/upload.c
  bins.c
  capacities.c chains.c
  decide/decide.c
  decide/scales.c
  device.c
  events.c
  fingerprints.c
  gather/gather.c
  gather/shape.c
  plan.c
  plugin.c
  pool.c
  ports.c
  proof.c
  registry.c
  rehearsal.c
  rows.c
  runner.c
  select/stage.c
  sequence.c
  specialise/compiler.c
  specialise/specialise.c
  step.c
  stream.c
  streams.c
  backend/backend.c
  backend/cpu.c
  backend/gpu/affinity.c
  backend/gpu/commands.c
  backend/gpu/driver.c
  backend/gpu/gpu.c
  backend/gpu/modules.c
  backend/gpu/pinning.c
  backend/gpu/presence.c
  backend/gpu/transfer.c
  backend/simt/crew.c
  backend/simt/simt.c)
target_link_libraries(rossi_stream PUBLIC rossi_base rossi_simt ${CMAKE_DL_LIBS} m
                      PRIVATE PkgConfig::XXHASH)

# --specialise compiles kernels with the build's own flags.
foreach(flags kernel_flags flags_avx2 flags_avx512 flags_neon flags_cuda flags_hip)
  string(TOUPPER ${flags} name)
  list(JOIN ${flags} " " words)
  set_property(SOURCE specialise/compiler.c APPEND PROPERTY COMPILE_DEFINITIONS ${name}="${words}")
endforeach()

# What the `simt` build of a kernel calls.
add_library(rossi_simt STATIC backend/simt/fibre.c backend/simt/team.c)
target_link_libraries(rossi_simt PUBLIC rossi_base Threads::Threads)

rossi_kernels(kernels.c banks/kernel.c decide/kernel.c gather/kernel.c select/kernel.c)
