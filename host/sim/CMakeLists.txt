add_library(rossi_sim STATIC maths.c random.c)
target_link_libraries(rossi_sim PUBLIC rossi_base)

add_library(rossi_simulation STATIC
  chain.c charged.c kernels.c neutral.c collision.c crossing.c event.c faults.c flight.c
  glauber.c
  hepmc.c hepmc_lines.c hepmc_record.c import.c interactions.c kinematics.c material.c nuclear.c packed_field.c
  definition.c pdg.c placement.c
  signal_name.c simulation.c species.c transport.c true_chain.c truth_banks.c words.c
  readout/damage.c readout/ecal.c readout/links.c readout/muon.c readout/readout.c readout/scifi.c
  readout/signals.c readout/strays.c readout/ut.c readout/velo.c
  readout/velo_banks.c)
target_link_libraries(rossi_simulation PUBLIC rossi_sim rossi_io rossi_conditions
                      PkgConfig::CODECS Threads::Threads)

# The inner loops, once for each kind of processor that kernels.c knows.
set(builds scalar)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND builds avx2)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(APPEND builds neon)
endif()
foreach(build ${builds})
  add_library(sim_lanes_${build} OBJECT lanes/table.c)
  target_compile_options(sim_lanes_${build} PRIVATE ${flags_${build}} ${kernel_flags} $<$<CONFIG:Release>:-O3>
                         -DSIM_KERNELS=sim_kernels_${build})
  target_sources(rossi_simulation PRIVATE $<TARGET_OBJECTS:sim_lanes_${build}>)
endforeach()

# The rest of the simulator's time is spread over many small functions that call each other across files.
if(CMAKE_BUILD_TYPE STREQUAL "Release" AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
  foreach(library rossi_sim rossi_simulation)
    set_target_properties(${library} PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
    target_compile_options(${library} PRIVATE -O3 -fno-trapping-math)
  endforeach()
endif()
