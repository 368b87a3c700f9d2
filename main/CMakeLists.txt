add_executable(rossi
  algorithms.c
  analysis.c
  backend_choice.c
  bench/bench.c
  bench/compare.c
  bench/measure.c
  bench/preload.c
  bench/scan.c
  bench/times.c
  bench/trace.c
  consumers.c
  ctl.c
  daemon/command.c
  daemon/daemon.c
  daemon/engine.c
  daemon/intake.c
  daemon/loading.c
  daemon/outlet.c
  daemon/rolling.c
  daemon/run_control.c
  daemon/status.c
  devices.c
  demo.c
  diff.c
  dump/dump.c
  dump/hits.c
  dump/table.c
  dump/particle_id.c
  dump/tracks.c
  dump/ut.c
  feed.c
  files.c
  geometry_check.c
  geometry_options.c
  inspect.c
  job.c
  json.c
  keys.c
  loop.c
  main.c
  masks.c
  merge.c
  merge_inputs.c
  messages.c
  monitor/monitor.c
  options.c
  output/assembly.c
  output/configurations.c
  output/listing.c
  output/objects.c
  output/routes.c
  output/tuple.c
  output/tuple_plan.c
  products.c
  profile.c
  record/counts.c
  record/inputs.c
  record/merged.c
  record/record.c
  record/recorded_file.c
  record/shown.c
  record/side_files.c
  replay.c
  report.c
  runs.c
  simulate.c
  sorter.c
  stamps.c
  strays.c
  streams.c
  survey.c
  tally.c
  tools/clue.c
  tools/split.c
  tools/tool.c
  trigger.c
  validate.c)
target_compile_definitions(rossi PRIVATE ROSSI_VERSION="${PROJECT_VERSION}")
target_link_libraries(rossi PRIVATE
  rossi_kernels rossi_stream rossi_configuration rossi_conditions rossi_checker rossi_io
  rossi_monitor rossi_simulation rossi_zmq
  PkgConfig::JANSSON PkgConfig::XXHASH PkgConfig::ZMQ Threads::Threads)
set_target_properties(rossi PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                      ENABLE_EXPORTS ON) # for plug-ins
add_dependencies(rossi rossi_sequences)

# NVTX is headers only, and does nothing unless a profiler is attached.
get_filename_component(nvcc_folder ${ROSSI_NVCC} DIRECTORY)
find_path(ROSSI_NVTX_HEADERS nvtx3/nvToolsExt.h HINTS ${nvcc_folder}/../include)
if(ROSSI_NVTX_HEADERS)
  set_property(SOURCE bench/trace.c PROPERTY COMPILE_OPTIONS -DROSSI_NVTX -isystem${ROSSI_NVTX_HEADERS})
endif()
