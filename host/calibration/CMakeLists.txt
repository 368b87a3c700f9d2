add_library(rossi_calibration STATIC
  channels.c equations.c scifi_shifts.c track_fit.c velo_halves.c)
target_link_libraries(rossi_calibration PUBLIC rossi_base)
if(CMAKE_BUILD_TYPE STREQUAL "Release")
  target_compile_options(rossi_calibration PRIVATE -O3) # for the rows of its matrices
endif()
