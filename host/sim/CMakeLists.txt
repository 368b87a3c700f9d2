add_library(rossi_sim STATIC maths.c random.c)
target_link_libraries(rossi_sim PUBLIC rossi_base)
add_subdirectory(readout)

add_library(rossi_simulation STATIC
  chain.c charged.c journey.c neutral.c collision.c crossing.c event.c flight.c hepmc.c interactions.c kinematics.c material.c
  nuclear.c processes.c simulation.c species.c stamp.c transport.c truth_banks.c words.c)
target_link_libraries(rossi_simulation PUBLIC rossi_readout rossi_io rossi_conditions
                      PkgConfig::CODECS Threads::Threads)
