# find_package(Rossi) gives rossi_plugin(NAME FILE...). docs/algorithms.md is the guide.
get_filename_component(ROSSI_INCLUDE ${Rossi_DIR}/../include ABSOLUTE)
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/kernels.cmake)
