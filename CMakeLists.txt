cmake_minimum_required(VERSION 3.20)
project(rossi VERSION 0.2.0 LANGUAGES C)

option(ROSSI_TESTS "Build the tests" ON)
option(ROSSI_WERROR "Treat the C compiler's warnings as errors" ON)
set(ROSSI_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")

include(cmake/compiler.cmake)
include(cmake/fuzz.cmake)
include(cmake/libraries.cmake)

# Shipped files. base/resources.h finds them from the program's own path. `include` and `cmake` are
# the kit for plug-ins and for --specialise.
set(ROSSI_SHARE ${PROJECT_BINARY_DIR}/share/rossi)
file(MAKE_DIRECTORY ${ROSSI_SHARE}/include)
foreach(folder constants cmake)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${ROSSI_SHARE}/${folder} SYMBOLIC)
endforeach()
foreach(folder base device stream)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${ROSSI_SHARE}/include/${folder} SYMBOLIC)
endforeach()

set(ROSSI_INCLUDE ${PROJECT_SOURCE_DIR})
set(ROSSI_MODULE_FOLDER ${ROSSI_SHARE})
include(cmake/kernels.cmake)
rossi_kernel_library(kernels)

add_subdirectory(base)
add_subdirectory(host/io)
add_subdirectory(host/conditions)
add_subdirectory(host/checker)
add_subdirectory(host/calibration)
add_subdirectory(host/monitor)
add_subdirectory(host/sim)
add_subdirectory(stream)
add_subdirectory(device)
add_subdirectory(configuration)
add_subdirectory(zmq)
add_subdirectory(main)
add_subdirectory(plugins)

include(cmake/install.cmake)

if(ROSSI_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
