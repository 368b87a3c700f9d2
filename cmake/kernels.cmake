# rossi_kernels(FILE...) compiles kernel files once for each build in the program. What links
# `rossi_kernels` gets them all. cmake/gpu.cmake makes a GPU module of each file as well.

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(all_builds avx2 avx512 simt)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(all_builds neon simt)
else()
  set(all_builds simt)
endif()
set(ROSSI_BUILDS "${all_builds}" CACHE STRING "Builds of each kernel besides the scalar one")

# The same bits on every target: a fused multiply-add happens only where it is written.
set(kernel_flags -ffp-contract=off -fno-math-errno -fno-trapping-math -fno-semantic-interposition)
set(flags_scalar -DROSSI_HOST)
set(flags_avx2 -DROSSI_AVX2 -mavx2 -mfma -mbmi -mbmi2 -mlzcnt -mpopcnt -mtune=skylake)
set(flags_avx512 -DROSSI_AVX512 -march=skylake-avx512 -mtune=icelake-server
                 -mprefer-vector-width=512)
set(flags_neon -DROSSI_NEON)
set(flags_simt -DROSSI_SIMT)
if(NOT ROSSI_SANITIZE) # `simt` counts each thread's basic blocks
  list(APPEND flags_simt -fsanitize-coverage=trace-pc)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/gpu.cmake)

# A set of kernels, linked as rossi_LIBRARY. The tests have one of their own.
function(rossi_kernel_library library)
  add_library(rossi_${library} INTERFACE)
  foreach(build scalar ${ROSSI_BUILDS})
    add_library(${library}_${build} OBJECT)
    target_compile_options(${library}_${build} PRIVATE ${flags_${build}} -DROSSI_BUILD=${build}
                           ${kernel_flags} -Wdouble-promotion)
    target_sources(rossi_${library} INTERFACE $<TARGET_OBJECTS:${library}_${build}>)
    add_dependencies(rossi_${library} ${library}_${build})
  endforeach()
  if(NOT ROSSI_KIT) # a plug-in finds it in the program
    target_link_libraries(rossi_${library} INTERFACE rossi_simt)
  endif()
endfunction()

function(rossi_add_kernels library)
  foreach(file ${ARGN})
    get_filename_component(source ${file} ABSOLUTE)
    # device/velo/decode.c is the module velo_decode.
    string(REGEX REPLACE ".*/([^/]+)/([^/]+)\\.c$" "\\1_\\2" module ${source})
    string(MAKE_C_IDENTIFIER ${module} module)
    set(shipped "")
    if(NOT ROSSI_KIT AND library STREQUAL "kernels")
      file(RELATIVE_PATH shipped ${ROSSI_INCLUDE} ${source})
    endif()
    set_property(SOURCE ${source} TARGET_DIRECTORY ${library}_scalar
                 APPEND PROPERTY COMPILE_DEFINITIONS ROSSI_MODULE="${module}" ROSSI_SOURCE="${shipped}")
    foreach(build scalar ${ROSSI_BUILDS})
      target_sources(${library}_${build} PRIVATE ${source})
    endforeach()
    rossi_gpu_module(${module} ${source})
  endforeach()
endfunction()

function(rossi_kernels)
  rossi_add_kernels(kernels ${ARGN})
endfunction()

# rossi_plugin(NAME FILE...) makes NAME.so for `rossi --plugin`, with its GPU modules beside it in
# NAME.so.modules. Both go to ROSSI_PLUGIN_FOLDER if that is set.
function(rossi_plugin name)
  set(ROSSI_KIT ON)
  if(NOT ROSSI_PLUGIN_FOLDER)
    set(ROSSI_PLUGIN_FOLDER ${CMAKE_CURRENT_BINARY_DIR})
  endif()
  set(ROSSI_MODULE_FOLDER ${ROSSI_PLUGIN_FOLDER}/${name}.so.modules)
  rossi_kernel_library(${name})
  rossi_add_kernels(${name} ${ARGN})
  add_library(${name} MODULE ${ROSSI_INCLUDE}/stream/plugin_entry.c)
  target_link_libraries(${name} PRIVATE rossi_${name} m)
  target_link_options(${name} PRIVATE LINKER:-Bsymbolic)
  set_target_properties(${name} PROPERTIES PREFIX ""
                        LIBRARY_OUTPUT_DIRECTORY ${ROSSI_PLUGIN_FOLDER})
  list(TRANSFORM ROSSI_BUILDS PREPEND ${name}_ OUTPUT_VARIABLE builds)
  foreach(target ${name} ${name}_scalar ${builds})
    target_include_directories(${target} PRIVATE ${ROSSI_INCLUDE})
    target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON C_STANDARD 11)
  endforeach()
endfunction()
