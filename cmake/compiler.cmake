if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Release or Debug" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1 -DNDEBUG")
set(CMAKE_C_FLAGS_DEBUG "-O1 -g1")
if(NOT ROSSI_SANITIZE) # full debug information slows a sanitized build
  string(APPEND CMAKE_C_FLAGS_DEBUG " -g")
endif()
find_program(ROSSI_CCACHE ccache)
if(ROSSI_CCACHE AND NOT DEFINED CMAKE_C_COMPILER_LAUNCHER)
  set(CMAKE_C_COMPILER_LAUNCHER ${ROSSI_CCACHE})
endif()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla -Wfloat-conversion)
if(ROSSI_WERROR)
  add_compile_options(-Werror)
endif()

# The same bits on every target: a fused multiply-add happens only where it is written.
add_compile_options(-ffp-contract=off -fno-math-errno -fno-semantic-interposition)

if(ROSSI_SANITIZE)
  add_compile_options(-fsanitize=${ROSSI_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${ROSSI_SANITIZE})
endif()
