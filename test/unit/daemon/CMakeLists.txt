rossi_unit_test(endpoints SOURCES endpoints.c LIBRARIES rossi_zmq)

# For test/cli/test_daemon_failures.py.
add_library(faults MODULE faults.c)
target_link_libraries(faults PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(faults PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
target_compile_options(faults PRIVATE -fno-sanitize=all)
target_link_options(faults PRIVATE -fno-sanitize=all)
