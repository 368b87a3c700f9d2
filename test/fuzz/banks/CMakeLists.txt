add_library(fuzz_bank_input STATIC event.c)
target_link_libraries(fuzz_bank_input PUBLIC fuzz_support rossi_simulation)
add_library(fuzz_rig STATIC rig.c)
target_link_libraries(fuzz_rig PUBLIC fuzz_bank_input rossi_configuration PRIVATE PkgConfig::XXHASH)
set(trigger fuzz_rig rossi_kernels rossi_conditions)

set(decoder_runs 2000)
set(trigger_runs 200)
if(ROSSI_SANITIZE) # which makes a run ten times as long
  set(decoder_runs 300)
  set(trigger_runs 30)
endif()

# Instrumented, the reconstruction takes many minutes to compile. So a decoder's fuzzer has only its
# own kernels, and the others have theirs without forced inlining.
function(rossi_fuzz_kernels library)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  rossi_kernel_library(${library})
  rossi_add_kernels(${library} ${ARGN})
  foreach(build ${ROSSI_BUILDS})
    target_compile_options(${library}_${build} PRIVATE -fno-sanitize=fuzzer-no-link)
  endforeach()
endfunction()

if(ROSSI_FUZZ)
  rossi_fuzz_kernels(own_kernels stream/kernels.c stream/gather/kernel.c stream/select/kernel.c)
  foreach(build scalar ${ROSSI_BUILDS})
    target_compile_options(kernels_${build} PRIVATE -U__OPTIMIZE__ -fno-sanitize-coverage=trace-cmp)
  endforeach()
endif()

add_library(fuzz_decoder OBJECT decoder.c)
function(rossi_fuzz_decoder name source)
  set(kernels rossi_kernels)
  if(ROSSI_FUZZ)
    rossi_fuzz_kernels(${name}_decoder ${source})
    set(kernels rossi_${name}_decoder rossi_own_kernels)
  endif()
  rossi_fuzz_target(${name} SOURCES ${name}.c PARSER ${source} ${ARGN} MAX_LENGTH 2200
                    RUNS ${decoder_runs} LIBRARIES fuzz_decoder fuzz_rig ${kernels} rossi_conditions)
endfunction()

rossi_fuzz_decoder(velo device/velo/decode.c device/velo/banks.h device/velo/clustering.h)
rossi_fuzz_decoder(ut device/ut/decode.c device/ut/banks.h)
rossi_fuzz_decoder(scifi device/scifi/decode.c device/scifi/clusters.h)
rossi_fuzz_decoder(muon device/muon/decode.c device/muon/banks.h)
rossi_fuzz_decoder(ecal device/calo/decode.c)
rossi_fuzz_decoder(plume device/plume/decode.c)

rossi_fuzz_target(trigger SOURCES trigger.c LIBRARIES ${trigger} MAX_LENGTH 40000
                  RUNS ${trigger_runs}
                  PARSER device/velo/tracking.c device/scifi/forward.c device/scifi/matching.c
                         device/ut/long_tracks.c device/muon/identify.c device/calo/clusters.c)

rossi_fuzz_target(host_banks SOURCES host_banks.c LIBRARIES fuzz_bank_input rossi_checker
                  PARSER host/io/luminosity.c host/io/odin.c host/io/selections_read.c host/io/truth.c
                  MAX_LENGTH 1200 RUNS 10000)

set(parsers beamline.c blob.c conditions.c ecal.c field.c geometry.c muon.c scifi.c ut.c
            ut_sectors.c velo.c)
list(TRANSFORM parsers PREPEND host/conditions/)
rossi_fuzz_target(conditions SOURCES conditions.c edits.c LIBRARIES ${trigger} PARSER ${parsers}
                  MAX_LENGTH 120 RUNS ${trigger_runs})
add_dependencies(fuzz_trigger rossi_sequences)
add_dependencies(fuzz_conditions rossi_sequences)
