add_library(rossi_readout STATIC
  readout.c signals.c
  ecal.c ecal_banks.c muon.c scifi.c ut.c velo.c velo_banks.c
)
target_link_libraries(rossi_readout PUBLIC rossi_conditions rossi_io rossi_sim)
