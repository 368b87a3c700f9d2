add_library(rossi_checker STATIC
  association.c categories.c checker.c decay.c decay_inference.c distribution.c figures.c
  matching.c tables.c tracks.c vertices.c)
target_link_libraries(rossi_checker PUBLIC rossi_io PkgConfig::JANSSON)
