add_executable(rossi
  algorithms.c
  bench.c
  devices.c
  demo.c
  diff.c
  dump/dump.c
  dump/hits.c
  dump/table.c
  dump/particle_id.c
  dump/tracks.c dump/ut.c
  files.c
  geometry_options.c
  inspect.c
  job.c
  loop.c
  main.c
  messages.c
  options.c
  output_file.c
  preload.c
  products.c
  replay.c
  report.c
  simulate.c
  streams.c
  survey.c
  tally.c
  trigger.c
  validate.c)
target_compile_definitions(rossi PRIVATE ROSSI_VERSION="${PROJECT_VERSION}")
target_link_libraries(rossi PRIVATE
  rossi_kernels rossi_stream rossi_configuration rossi_conditions rossi_checker rossi_io
  rossi_simulation
  PkgConfig::JANSSON PkgConfig::XXHASH PkgConfig::ZMQ Threads::Threads)
set_target_properties(rossi PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                      ENABLE_EXPORTS ON) # for plug-ins
add_dependencies(rossi rossi_sequences)
