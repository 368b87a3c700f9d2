add_library(fuzz_support STATIC fuzz.c)
target_link_libraries(fuzz_support PUBLIC rossi_base)
if(ROSSI_FUZZ)
  add_library(fuzz_entry OBJECT libfuzzer.c)
  target_link_options(fuzz_entry INTERFACE -fsanitize=fuzzer)
  foreach(build ${ROSSI_BUILDS}) # the scalar build has the same branches, and guides the fuzzer
    target_compile_options(kernels_${build} PRIVATE -fno-sanitize=fuzzer-no-link)
  endforeach()
  # Its conditions are joined without branches on purpose.
  target_compile_options(rossi_simulation PRIVATE -Wno-bitwise-instead-of-logical
                         -Wno-bitwise-conditional-parentheses)
else()
  add_library(fuzz_entry OBJECT driver.c)
  target_link_libraries(fuzz_entry PUBLIC rossi_sim)
endif()

# rossi_fuzz_target(NAME SOURCES file... LIBRARIES library... PARSER file...
#                   [MAX_LENGTH bytes] [RUNS count] [DICTIONARY file])
# makes the program fuzz_NAME. Under ROSSI_FUZZ it is a fuzzer, which scripts/fuzz runs, and whose
# coverage is that of the PARSER files. Otherwise it is a test that tries RUNS mutations of the seeds.
# The files in seeds/NAME/ are seeds too: an input that once found a fault goes there.
function(rossi_fuzz_target name)
  set(MAX_LENGTH 4096)
  set(RUNS 2000)
  cmake_parse_arguments(ARG "" "MAX_LENGTH;RUNS;DICTIONARY" "SOURCES;LIBRARIES;PARSER" ${ARGN})
  foreach(option MAX_LENGTH RUNS)
    if(ARG_${option})
      set(${option} ${ARG_${option}})
    endif()
  endforeach()
  if(ARG_DICTIONARY)
    get_filename_component(ARG_DICTIONARY ${ARG_DICTIONARY} ABSOLUTE)
  endif()
  set(seeds ${PROJECT_SOURCE_DIR}/test/fuzz/seeds/${name})

  add_executable(fuzz_${name} ${ARG_SOURCES})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_entry ${ARG_LIBRARIES} fuzz_support)
  set_target_properties(fuzz_${name} PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/fuzz)
  if(ROSSI_FUZZ)
    file(WRITE ${PROJECT_BINARY_DIR}/test/fuzz/${name}.target
         "max_length=${MAX_LENGTH}\ndictionary=${ARG_DICTIONARY}\nparser=${ARG_PARSER}\n")
  else()
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${RUNS} ${seeds}
             WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(fuzz_${name} PROPERTIES TIMEOUT 600)
  endif()
endfunction()

rossi_fuzz_target(csv SOURCES csv.c LIBRARIES rossi_numbers PARSER plugins/tool/numbers.c
                  MAX_LENGTH 600 RUNS 20000 DICTIONARY csv.dict)
rossi_fuzz_target(points SOURCES points.c LIBRARIES rossi_numbers PARSER plugins/clue/columns.c
                  MAX_LENGTH 300 RUNS 20000 DICTIONARY csv.dict)

rossi_fuzz_target(list SOURCES list.c LIBRARIES rossi_io PARSER base/text.c host/io/file_list.c
                  MAX_LENGTH 600 RUNS 5000)
target_link_options(fuzz_list PRIVATE LINKER:--wrap=stat,--wrap=access)

add_library(fuzz_raw STATIC raw.c)
target_link_libraries(fuzz_raw PUBLIC rossi_io fuzz_support)
set(reader batch.c framing.c index.c reader.c unpack.c)
set(records banks.c checksum.c compression.c record.c window.c)
list(TRANSFORM reader PREPEND host/io/)
list(TRANSFORM records PREPEND host/io/)
rossi_fuzz_target(mdf SOURCES mdf.c LIBRARIES fuzz_raw PARSER ${reader} ${records}
                  MAX_LENGTH 2000 RUNS 5000 DICTIONARY raw.dict)
rossi_fuzz_target(mep SOURCES mep.c LIBRARIES fuzz_raw PARSER ${reader} host/io/packet.c
                  MAX_LENGTH 1500 RUNS 5000 DICTIONARY raw.dict)

set(loader constants document expression lines load mask names nodes override properties resolved
           selection value migrations/editing migrations/graph migrations/mentions
           migrations/migrate migrations/parameters migrations/retrain migrations/scores)
list(TRANSFORM loader REPLACE ".+" configuration/\\0.c)
add_library(fuzz_scan OBJECT ${PROJECT_SOURCE_DIR}/stream/kernels.c) # what a host step refers to
target_compile_definitions(fuzz_scan PRIVATE
                           ROSSI_HOST ROSSI_BUILD=scalar ROSSI_MODULE="" ROSSI_SOURCE="")
rossi_fuzz_target(yaml SOURCES yaml.c $<TARGET_OBJECTS:demo_algorithms> $<TARGET_OBJECTS:fuzz_scan>
                  LIBRARIES rossi_configuration PARSER ${loader}
                  MAX_LENGTH 1200 RUNS 10000 DICTIONARY yaml.dict)
target_link_options(fuzz_yaml PRIVATE
                    LINKER:--wrap=buffer_read_file,--wrap=realpath,--wrap=access)

rossi_fuzz_target(hepmc SOURCES hepmc.c LIBRARIES rossi_simulation
                  PARSER host/sim/hepmc.c host/sim/hepmc_lines.c host/sim/hepmc_record.c
                         host/sim/import.c host/sim/signal_name.c
                  MAX_LENGTH 800 RUNS 3000 DICTIONARY hepmc.dict)

rossi_fuzz_target(faults SOURCES faults.c LIBRARIES rossi_simulation
                  PARSER host/sim/faults.c host/sim/placement.c MAX_LENGTH 400 RUNS 10000)

rossi_fuzz_target(decay SOURCES decay.c LIBRARIES rossi_simulation
                  PARSER host/sim/chain.c host/sim/definition.c host/sim/pdg.c
                  MAX_LENGTH 300 RUNS 1500)

rossi_fuzz_target(masks SOURCES masks.c LIBRARIES rossi_conditions rossi_io
                  PARSER host/conditions/channel_masks.c MAX_LENGTH 400 RUNS 300)
target_link_options(fuzz_masks PRIVATE LINKER:--wrap=geometry_has,--wrap=geometry_blob)

rossi_fuzz_target(wire SOURCES wire.c wire_seeds.c sockets.c LIBRARIES rossi_zmq
                  PARSER zmq/control.c zmq/receiver.c zmq/segment.c zmq/sender.c zmq/wire.c
                  MAX_LENGTH 800 RUNS 10000 DICTIONARY wire.dict)
target_link_options(fuzz_wire PRIVATE LINKER:--wrap=clock_gettime,--wrap=getrandom)

rossi_fuzz_target(zmtp SOURCES zmtp.c sockets.c LIBRARIES rossi_zmq PARSER zmq/zmtp.c
                  MAX_LENGTH 400 RUNS 10000)
target_link_options(fuzz_zmtp PRIVATE LINKER:--wrap=clock_gettime,--wrap=getrandom)

set(record main/record/adjustments.c main/record/counts.c main/record/record.c main/record/ranges.c)
list(TRANSFORM record PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE record_sources)
rossi_fuzz_target(record SOURCES record.c ${record_sources} ${PROJECT_SOURCE_DIR}/main/cli/json.c
                          ${PROJECT_SOURCE_DIR}/main/record/side_files.c
                  LIBRARIES rossi_io PkgConfig::JANSSON PkgConfig::XXHASH PARSER ${record}
                  MAX_LENGTH 3000 RUNS 20000)

set(adjust main/trigger/subjects.c main/record/adjustments.c main/alarms/roster.c main/cli/json.c
           stream/events.c stream/sequence.c)
list(TRANSFORM adjust PREPEND ${PROJECT_SOURCE_DIR}/)
rossi_fuzz_target(adjust SOURCES adjust.c ${adjust}
                  LIBRARIES rossi_conditions rossi_io PkgConfig::JANSSON PkgConfig::XXHASH
                  PARSER main/trigger/subjects.c MAX_LENGTH 500 RUNS 10000)

set(restart main/daemon/progress.c main/daemon/saved_state.c)
list(TRANSFORM restart PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE restart_sources)
rossi_fuzz_target(restart SOURCES restart.c ${restart_sources} ${PROJECT_SOURCE_DIR}/main/cli/json.c
                  LIBRARIES rossi_zmq PARSER ${restart} MAX_LENGTH 400 RUNS 10000)

add_subdirectory(banks)
