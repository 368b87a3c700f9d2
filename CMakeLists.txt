cmake_minimum_required(VERSION 3.20)
project(rossi VERSION 0.1.0 LANGUAGES C)

option(ROSSI_TESTS "Build the tests" ON)
set(ROSSI_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")

include(cmake/compiler.cmake)
include(cmake/libraries.cmake)
include(cmake/kernels.cmake)

# Shipped files. base/resources.h finds them from the program's own path.
set(ROSSI_SHARE ${PROJECT_BINARY_DIR}/share/rossi)
file(MAKE_DIRECTORY ${ROSSI_SHARE})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/constants ${ROSSI_SHARE}/constants SYMBOLIC)

add_subdirectory(base)
add_subdirectory(host/io)
add_subdirectory(host/conditions)
add_subdirectory(host/checker)
add_subdirectory(host/sim)
add_subdirectory(stream)
add_subdirectory(device)
add_subdirectory(configuration)
add_subdirectory(main)

if(ROSSI_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
