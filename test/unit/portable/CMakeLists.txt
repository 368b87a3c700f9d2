rossi_kernel_library(probes)
rossi_add_kernels(probes probes.c)
rossi_unit_test(primitives SOURCES primitives.c LIBRARIES rossi_probes rossi_stream)
rossi_unit_test(portable_accuracy SOURCES accuracy.c)

if(simt IN_LIST ROSSI_BUILDS AND ROSSI_SANITIZE MATCHES thread)
  foreach(kind threads fibres)
    add_test(NAME missing_sync_is_seen_with_${kind}
             COMMAND test_primitives --race racy ${kind}=8,warp=4)
    set_tests_properties(missing_sync_is_seen_with_${kind} PROPERTIES
                         PASS_REGULAR_EXPRESSION "data race[^\n]*probes.c")
  endforeach()
  add_test(NAME missing_sync_is_seen_between_blocks
           COMMAND test_primitives --race rival_blocks fibres=8,warp=4,blocks=2)
  set_tests_properties(missing_sync_is_seen_between_blocks PROPERTIES
                       PASS_REGULAR_EXPRESSION "data race[^\n]*probes.c")
endif()
