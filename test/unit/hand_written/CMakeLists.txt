# What the portable layer costs. Without arguments the program only checks that the bytes are equal.
if(avx2 IN_LIST ROSSI_BUILDS)
  add_executable(hand_written nearest_hits.c)
  target_compile_options(hand_written PRIVATE ${flags_avx2} ${kernel_flags} -DROSSI_BUILD=avx2)
  target_link_libraries(hand_written PRIVATE m)
  add_test(NAME hand_written COMMAND hand_written)
  set_tests_properties(hand_written PROPERTIES SKIP_RETURN_CODE 77)
endif()
