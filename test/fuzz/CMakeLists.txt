add_library(fuzz_support STATIC fuzz.c)
target_link_libraries(fuzz_support PUBLIC rossi_base)
if(ROSSI_FUZZ)
  add_library(fuzz_entry OBJECT libfuzzer.c)
  target_link_options(fuzz_entry INTERFACE -fsanitize=fuzzer)
  foreach(build ${ROSSI_BUILDS}) # the scalar build has the same branches, and guides the fuzzer
    target_compile_options(kernels_${build} PRIVATE -fno-sanitize=fuzzer-no-link)
  endforeach()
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

rossi_fuzz_target(csv SOURCES csv.c LIBRARIES rossi_io PARSER host/io/csv.c
                  MAX_LENGTH 600 RUNS 20000 DICTIONARY csv.dict)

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
