pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# rossi_unit_test(NAME SOURCES file... LIBRARIES library...): one cmocka program.
function(rossi_unit_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(test_${name} ${ARG_SOURCES})
  target_link_libraries(test_${name} PRIVATE ${ARG_LIBRARIES} rossi_base PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND test_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

file(GLOB subjects CONFIGURE_DEPENDS unit/*/CMakeLists.txt)
foreach(subject ${subjects})
  get_filename_component(folder ${subject} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

add_subdirectory(fuzz)
