add_library(rossi_configuration STATIC
  constants.c describe.c document.c expression.c lines.c load.c mask.c names.c nodes.c override.c
  properties.c python.c request.c request_make.c resolved.c selection.c source.c value.c
  rows/cuts.c rows/declarations.c rows/events.c rows/inputs.c rows/outputs.c)
target_link_libraries(rossi_configuration
  PUBLIC rossi_stream PkgConfig::JANSSON PRIVATE PkgConfig::YAML PkgConfig::XXHASH)

# rossi_python(TARGET OBJECTS SEQUENCES SHARE) fills SHARE with the Python package, wrapping the
# algorithms in those object files, and with the YAML of each sequence in the folder SEQUENCES.
function(rossi_python target objects sequences share)
  set(python ${PROJECT_SOURCE_DIR}/configuration/python)
  set(description ${CMAKE_CURRENT_BINARY_DIR}/${target}.json)
  add_executable(${target}_describe ${PROJECT_SOURCE_DIR}/main/describe.c ${objects})
  target_link_libraries(${target}_describe PRIVATE rossi_configuration)
  # Most changes to a kernel leave its declaration as it was, and then Python does not run.
  add_custom_command(OUTPUT ${description}
    COMMAND ${target}_describe ${description}.new
    COMMAND ${CMAKE_COMMAND} -E copy_if_different ${description}.new ${description}
    DEPENDS ${target}_describe COMMENT "Describing the algorithms" VERBATIM)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${python}/*.py ${sequences}/*.py)
  add_custom_command(OUTPUT ${target}.stamp
    COMMAND Python3::Interpreter ${python}/assemble.py ${description} ${sequences} ${share}
    COMMAND ${CMAKE_COMMAND} -E touch ${target}.stamp
    DEPENDS ${description} ${sources} COMMENT "Generating wrappers and sequences" VERBATIM)
  add_custom_target(${target} ALL DEPENDS ${target}.stamp)
endfunction()

rossi_python(rossi_sequences $<TARGET_OBJECTS:kernels_scalar> ${PROJECT_SOURCE_DIR}/sequences
             ${ROSSI_SHARE})
