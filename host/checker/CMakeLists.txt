add_library(rossi_checker STATIC
  categories.c checker.c distribution.c figures.c matching.c tables.c tracks.c vertices.c)
target_link_libraries(rossi_checker PUBLIC rossi_io PkgConfig::JANSSON)
