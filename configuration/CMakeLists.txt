add_library(rossi_configuration STATIC
  constants.c describe.c document.c lines.c load.c nodes.c override.c properties.c python.c
  resolved.c source.c value.c)
target_link_libraries(rossi_configuration
  PUBLIC rossi_stream PkgConfig::JANSSON PRIVATE PkgConfig::YAML PkgConfig::XXHASH)
