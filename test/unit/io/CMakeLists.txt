rossi_unit_test(io_formats SOURCES formats.c LIBRARIES rossi_io PkgConfig::CODECS PkgConfig::XXHASH)
rossi_unit_test(io_index SOURCES index.c LIBRARIES rossi_io)
rossi_unit_test(io_reader SOURCES reader.c LIBRARIES rossi_io)
rossi_unit_test(io_selections SOURCES selections.c LIBRARIES rossi_io)
