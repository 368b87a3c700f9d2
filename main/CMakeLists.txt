file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/\\.[^/]*$") # an editor's files
add_executable(rossi ${sources})
target_compile_definitions(rossi PRIVATE ROSSI_VERSION="${PROJECT_VERSION}")
target_link_libraries(rossi PRIVATE
  rossi_kernels rossi_stream rossi_configuration rossi_conditions rossi_checker rossi_io
  rossi_calibration rossi_monitor rossi_simulation rossi_zmq
  PkgConfig::JANSSON PkgConfig::XXHASH PkgConfig::ZMQ Threads::Threads)
set_target_properties(rossi PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                      ENABLE_EXPORTS ON) # for plug-ins
add_dependencies(rossi rossi_sequences)

# NVTX is headers only, and does nothing unless a profiler is attached.
get_filename_component(nvcc_folder ${ROSSI_NVCC} DIRECTORY)
find_path(ROSSI_NVTX_HEADERS nvtx3/nvToolsExt.h HINTS ${nvcc_folder}/../include)
if(ROSSI_NVTX_HEADERS)
  set_property(SOURCE bench/trace.c PROPERTY COMPILE_OPTIONS -DROSSI_NVTX -isystem${ROSSI_NVTX_HEADERS})
endif()
