# rossi_kernels(FILE...) compiles kernel files once for each build in the program. What links
# `rossi_kernels` gets them all. cmake/gpu.cmake makes a GPU module of each file as well.

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(all_builds avx2 avx512 simt)
else()
  set(all_builds simt)
endif()
set(ROSSI_BUILDS "${all_builds}" CACHE STRING "Builds of each kernel besides the scalar one")

set(flags_scalar -DROSSI_HOST)
set(flags_avx2 -DROSSI_AVX2 -mavx2 -mfma -mbmi -mbmi2 -mlzcnt -mpopcnt -mtune=skylake)
set(flags_avx512 -DROSSI_AVX512 -march=skylake-avx512 -mtune=icelake-server
                 -mprefer-vector-width=512)
set(flags_simt -DROSSI_SIMT)
if(NOT EXISTS ${PROJECT_SOURCE_DIR}/device/portable/block/gpu.h)
  list(REMOVE_ITEM ROSSI_BUILDS simt)
endif()

add_library(rossi_kernels INTERFACE)
foreach(build scalar ${ROSSI_BUILDS})
  add_library(kernels_${build} OBJECT)
  target_compile_options(kernels_${build} PRIVATE ${flags_${build}} -DROSSI_BUILD=${build}
                         -fno-trapping-math -Wdouble-promotion)
  target_sources(rossi_kernels INTERFACE $<TARGET_OBJECTS:kernels_${build}>)
  add_dependencies(rossi_kernels kernels_${build})
endforeach()

function(rossi_kernels)
  foreach(file ${ARGN})
    get_filename_component(source ${file} ABSOLUTE)
    # device/velo/decode.c is the module velo_decode.
    string(REGEX REPLACE ".*/([^/]+)/([^/]+)\\.c$" "\\1_\\2" module ${source})
    set_property(SOURCE ${source} TARGET_DIRECTORY kernels_scalar
                 APPEND PROPERTY COMPILE_DEFINITIONS ROSSI_MODULE="${module}")
    foreach(build scalar ${ROSSI_BUILDS})
      target_sources(kernels_${build} PRIVATE ${source})
    endforeach()
    if(COMMAND rossi_gpu_module)
      rossi_gpu_module(${module} ${source})
    endif()
  endforeach()
endfunction()
