option(ROSSI_FUZZ "Build the targets of test/fuzz for libFuzzer, with sanitizers and coverage" OFF)

if(ROSSI_FUZZ)
  if(NOT CMAKE_C_COMPILER_ID STREQUAL "Clang")
    message(FATAL_ERROR "ROSSI_FUZZ needs Clang: scripts/fuzz sets up such a build")
  endif()
  add_compile_options(-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -fprofile-instr-generate -fcoverage-mapping)
  add_link_options(-fsanitize=address,undefined -fprofile-instr-generate)
endif()
