# The stand-in drivers, as test/stand_in/cuda.so and hip.so in the build folder. Each has its own
# copy of the `simt` kernels, those of the tests included, and runs them on the program's own team
# of threads where it exports one, as the kernels of plug-ins need.
if(simt IN_LIST ROSSI_BUILDS)
  foreach(vendor cuda hip)
    add_library(stand_in_${vendor} MODULE stand_in.c $<TARGET_OBJECTS:kernels_simt>
                $<TARGET_OBJECTS:probes_simt>)
    target_link_libraries(stand_in_${vendor} PRIVATE rossi_simt ${CMAKE_DL_LIBS})
    set_target_properties(stand_in_${vendor} PROPERTIES PREFIX "" OUTPUT_NAME ${vendor}
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/stand_in)
  endforeach()
  target_compile_definitions(stand_in_cuda PRIVATE STAND_IN_CUDA)
endif()

rossi_unit_test(gpu_presence SOURCES presence.c ${PROJECT_SOURCE_DIR}/stream/backend/gpu/presence.c
                LIBRARIES rossi_base)

get_filename_component(nvcc_folder ${ROSSI_NVCC} DIRECTORY)
find_path(ROSSI_CUDA_HEADERS cuda.h HINTS ${nvcc_folder}/../include)
if(ROSSI_CUDA_HEADERS)
  rossi_unit_test(cuda_headers SOURCES headers.c)
  target_include_directories(test_cuda_headers SYSTEM PRIVATE ${ROSSI_CUDA_HEADERS})
  target_compile_definitions(test_cuda_headers PRIVATE CHECK_CUDA)
endif()

find_path(ROSSI_HIP_HEADERS hip/hip_runtime_api.h PATHS /opt/rocm/include)
if(ROSSI_HIP_HEADERS)
  rossi_unit_test(hip_headers SOURCES headers.c)
  target_include_directories(test_hip_headers SYSTEM PRIVATE ${ROSSI_HIP_HEADERS})
  target_compile_definitions(test_hip_headers PRIVATE __HIP_PLATFORM_AMD__)
endif()
