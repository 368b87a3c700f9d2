add_library(rossi_sim STATIC maths.c random.c)
target_link_libraries(rossi_sim PUBLIC rossi_base)

add_library(rossi_simulation STATIC
  chain.c charged.c journey.c neutral.c collision.c crossing.c event.c faults.c flight.c
  hepmc.c hepmc_lines.c hepmc_record.c import.c interactions.c kinematics.c material.c nuclear.c
  definition.c pdg.c placement.c
  signal_name.c simulation.c species.c transport.c true_chain.c truth_banks.c words.c
  readout/damage.c readout/ecal.c readout/muon.c readout/readout.c readout/scifi.c
  readout/signals.c readout/strays.c readout/ut.c readout/velo.c)
target_link_libraries(rossi_simulation PUBLIC rossi_sim rossi_io rossi_conditions
                      PkgConfig::CODECS Threads::Threads)

# The simulator's time is spread over many small functions that call each other across files.
if(CMAKE_BUILD_TYPE STREQUAL "Release" AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
  foreach(library rossi_sim rossi_simulation)
    set_target_properties(${library} PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
    target_compile_options(${library} PRIVATE -O3 -fno-trapping-math)
  endforeach()
endif()
