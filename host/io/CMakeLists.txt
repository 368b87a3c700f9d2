add_library(rossi_io STATIC
  banks.c batch.c checksum.c compression.c file_list.c fragments.c framing.c index.c
  index_blocks.c luminosity.c odin.c output.c packet.c reader.c record.c repack.c reports.c
  selections.c selections_read.c shard.c sources.c stamp.c trains.c truth.c unpack.c window.c)
target_link_libraries(rossi_io PUBLIC rossi_base PkgConfig::JANSSON
                      PRIVATE PkgConfig::CODECS PkgConfig::XXHASH)

# Their loops over lanes and over fragments must be vectorised, which gcc does only at this level.
set_source_files_properties(checksum.c fragments.c packet.c PROPERTIES COMPILE_OPTIONS -O3)
