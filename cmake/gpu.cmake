# rossi_gpu_module(MODULE SOURCE) compiles a kernel file for each GPU whose compiler is there, into
# share/rossi/cuda/MODULE.fatbin and share/rossi/hip/MODULE.hsaco. The targets are cuda_MODULE and
# hip_MODULE, and gpu_modules for them all. The program itself needs neither compiler.

find_program(ROSSI_NVCC nvcc HINTS ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
find_program(ROSSI_HIPCC hipcc HINTS ENV ROCM_PATH PATHS /opt/rocm PATH_SUFFIXES bin)
string(COMPARE NOTEQUAL "${ROSSI_NVCC}" ROSSI_NVCC-NOTFOUND have_nvcc)
string(COMPARE NOTEQUAL "${ROSSI_HIPCC}" ROSSI_HIPCC-NOTFOUND have_hipcc)
option(ROSSI_CUDA "Compile the kernels for NVIDIA GPUs" ${have_nvcc})
option(ROSSI_HIP "Compile the kernels for AMD GPUs" ${have_hipcc})
if((ROSSI_CUDA AND NOT have_nvcc) OR (ROSSI_HIP AND NOT have_hipcc))
  message(FATAL_ERROR "ROSSI_CUDA needs nvcc and ROSSI_HIP needs hipcc: give the compiler's path "
                      "in ROSSI_NVCC or ROSSI_HIPCC, or turn the option off")
endif()

# Turing, both kinds of Ampere, Ada and Hopper. Cards newer than the last compile its PTX when they
# load it.
set(ROSSI_CUDA_ARCHITECTURES "75;80;86;89;90" CACHE STRING
    "NVIDIA compute capabilities, oldest first")

# MI200 and Radeon Pro W6800, and those of the later MI and Radeon cards that the compiler knows.
set(amd_targets gfx90a gfx1030)
if(ROSSI_HIP AND NOT DEFINED ROSSI_HIP_ARCHITECTURES)
  foreach(target gfx942 gfx950 gfx1100 gfx1101 gfx1200 gfx1201)
    execute_process(COMMAND ${ROSSI_HIPCC} -x hip --genco --offload-arch=${target} /dev/null
                            -o ${PROJECT_BINARY_DIR}/trial.hsaco
                    RESULT_VARIABLE refused OUTPUT_QUIET ERROR_QUIET)
    if(NOT refused)
      list(APPEND amd_targets ${target})
    endif()
  endforeach()
endif()
if(ROSSI_HIP)
  set(ROSSI_HIP_ARCHITECTURES "${amd_targets}" CACHE STRING "AMD GPU targets")
endif()

# The same bits on every target: no contraction, IEEE division and square root, denormals kept.
set(flags_cuda -x cu -std=c++17 -fatbin -O3
    --fmad=false --prec-div=true --prec-sqrt=true --ftz=false)
set(flags_hip -x hip -std=c++17 --genco -O3
    -ffp-contract=off -fhip-fp32-correctly-rounded-divide-sqrt -fno-gpu-flush-denormals-to-zero)

set(cuda_command ${ROSSI_NVCC} ${flags_cuda}
    --Werror all-warnings --diag-suppress 177 # an unused helper in a header
    --resource-usage)
foreach(architecture ${ROSSI_CUDA_ARCHITECTURES})
  list(APPEND cuda_command -gencode arch=compute_${architecture},code=sm_${architecture})
endforeach()
list(GET ROSSI_CUDA_ARCHITECTURES -1 newest)
list(APPEND cuda_command -gencode arch=compute_${newest},code=compute_${newest})
set(cuda_extension fatbin)

set(hip_command ${ROSSI_HIPCC} ${flags_hip}
    -Wall -Werror -Wno-unused-function -Wno-unused-command-line-argument -Wno-c99-designator
    -Wno-missing-braces -Wno-pass-failed -Rpass-analysis=kernel-resource-usage)
foreach(architecture ${ROSSI_HIP_ARCHITECTURES})
  list(APPEND hip_command --offload-arch=${architecture})
endforeach()
set(hip_extension hsaco)

add_custom_target(gpu_modules ALL)

function(rossi_gpu_module module source)
  foreach(vendor cuda hip)
    string(TOUPPER ROSSI_${vendor} wanted)
    if(NOT ${wanted})
      continue()
    endif()
    set(output ${ROSSI_MODULE_FOLDER}/${vendor}/${module}.${${vendor}_extension})
    # The compiler's messages are shown if it fails, and else kept for scripts/kernel-resources.
    set(notes ${PROJECT_BINARY_DIR}/gpu/${vendor}/${module})
    file(MAKE_DIRECTORY ${ROSSI_MODULE_FOLDER}/${vendor}
                        ${PROJECT_BINARY_DIR}/gpu/${vendor})
    add_custom_command(
      OUTPUT ${output}
      COMMAND sh -c [["$@" 2>"$0" || ! cat "$0"]] ${notes}.log
              ${${vendor}_command} -I${ROSSI_INCLUDE} -MD -MF ${notes}.d -MT ${output}
              ${source} -o ${output}
      DEPENDS ${source}
      DEPFILE ${notes}.d
      COMMENT "Building ${vendor} module ${module}"
      VERBATIM)
    add_custom_target(${vendor}_${module} DEPENDS ${output})
    add_dependencies(gpu_modules ${vendor}_${module})
  endforeach()
endfunction()
