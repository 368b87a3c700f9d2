add_library(rossi_configuration STATIC
  constants.c describe.c document.c expression.c keys.c lines.c load.c mask.c models.c
  constants_folder.c names.c nodes.c
  override.c properties.c python.c request.c request_make.c resolved.c selection.c show.c source.c
  value.c rows/cuts.c rows/decays.c rows/declarations.c rows/events.c rows/inputs.c rows/outputs.c)
add_subdirectory(migrations)
target_link_libraries(rossi_configuration
  PUBLIC rossi_stream PkgConfig::JANSSON PRIVATE PkgConfig::YAML PkgConfig::XXHASH)

# The identifier covers all code between the raw banks and a decision, and the field's model.
set(deciding device/*.[ch] stream/select/*.[ch] stream/decide/*.[ch] configuration/expression.c
             configuration/models.c
             host/conditions/*.[ch] host/io/banks.c host/io/index*.c host/io/odin.c host/io/sources.c
             constants/field.txt)
list(TRANSFORM deciding PREPEND ${PROJECT_SOURCE_DIR}/)
file(GLOB_RECURSE deciding CONFIGURE_DEPENDS ${deciding})
list(FILTER deciding EXCLUDE REGEX "/\\.[^/]*$") # an editor's files
file(CONFIGURE OUTPUT deciding.txt CONTENT "@deciding@" @ONLY) # for the tests
set(fingerprint ${PROJECT_SOURCE_DIR}/python/fingerprint.py)
add_custom_command(OUTPUT fingerprint.h
  COMMAND Python3::Interpreter ${fingerprint} fingerprint.h ${deciding}
  DEPENDS ${fingerprint} ${deciding} COMMENT "Hashing the code that decides" VERBATIM)
target_sources(rossi_configuration PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/fingerprint.h)
target_include_directories(rossi_configuration PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# rossi_python(TARGET OBJECTS SEQUENCES SHARE) fills SHARE with the Python package, wrapping the
# algorithms in those object files, and with the YAML of each sequence in the folder SEQUENCES.
function(rossi_python target objects sequences share)
  set(python ${PROJECT_SOURCE_DIR}/python)
  set(description ${CMAKE_CURRENT_BINARY_DIR}/${target}.json)
  add_executable(${target}_describe ${PROJECT_SOURCE_DIR}/configuration/describe_main.c ${objects})
  target_link_libraries(${target}_describe PRIVATE rossi_configuration)
  file(GLOB steps CONFIGURE_DEPENDS ${share}/migrations/*.yaml)
  # Most changes to a kernel leave its declaration as it was, and then Python does not run.
  add_custom_command(OUTPUT ${description}
    COMMAND ${CMAKE_COMMAND} -E env ROSSI_HOME=${share}
            $<TARGET_FILE:${target}_describe> ${description}.new
    COMMAND ${CMAKE_COMMAND} -E copy_if_different ${description}.new ${description}
    DEPENDS ${target}_describe ${steps} COMMENT "Describing the algorithms" VERBATIM)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${python}/*.py ${sequences}/*.py)
  list(APPEND sources ${python}/../constants/particles.txt ${python}/../constants/pdg.txt)
  add_custom_command(OUTPUT ${target}.stamp
    COMMAND Python3::Interpreter ${python}/assemble.py ${description} ${sequences} ${share}
    COMMAND ${CMAKE_COMMAND} -E touch ${target}.stamp
    DEPENDS ${description} ${sources} COMMENT "Generating wrappers and sequences" VERBATIM)
  add_custom_target(${target} ALL DEPENDS ${target}.stamp)
endfunction()

rossi_python(rossi_sequences $<TARGET_OBJECTS:kernels_scalar> ${PROJECT_SOURCE_DIR}/sequences
             ${ROSSI_SHARE})
