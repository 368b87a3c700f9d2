rossi_unit_test(readout SOURCES readout.c decoders.c LIBRARIES rossi_simulation)
