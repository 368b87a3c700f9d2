add_library(demo_algorithms OBJECT algorithms/filter.c algorithms/source.c)
target_compile_definitions(demo_algorithms PRIVATE ROSSI_HOST ROSSI_BUILD=scalar)
set(objects $<TARGET_OBJECTS:demo_algorithms> $<TARGET_OBJECTS:kernels_scalar>)

set(home ${CMAKE_CURRENT_BINARY_DIR}/home)
configure_file(constants/weights.txt ${home}/constants/weights.txt COPYONLY)
rossi_python(demo_sequences "${objects}" ${CMAKE_CURRENT_SOURCE_DIR}/sequences ${home})

foreach(subject yaml identifier python)
  rossi_unit_test(configuration_${subject}
    SOURCES ${subject}.c fixture.c ${objects} LIBRARIES rossi_configuration)
  target_compile_definitions(test_configuration_${subject} PRIVATE DEMO_HOME="${home}")
  add_dependencies(test_configuration_${subject} demo_sequences)
endforeach()
