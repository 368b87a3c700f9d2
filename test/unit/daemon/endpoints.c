/* These only read texts, and open no socket. */
#include "test/unit/testing.h"
#include "zmq/network.h"

static void loopback_and_ipc_are_local(void **state) {
  (void)state;
  const char *local[] = {"ipc:///run/rossi", "tcp://127.0.0.1:7000", "tcp://127.8.9.1:7000",
                         "tcp://localhost:7000", "tcp://[::1]:7000"};
  for (size_t i = 0; i < COUNT_OF(local); i++) assert_true(endpoint_is_local(local[i]));
}

static void whatever_another_host_might_reach_is_not(void **state) {
  (void)state;
  const char *other[] = {"tcp://*:7000",
                         "tcp://0.0.0.0:7000",
                         "tcp://[::]:7000",
                         "tcp://192.0.2.1:7000",
                         "tcp://eth0:7000",
                         "tcp://127.0.0.1.example:7000",
                         "tcp://localhost.example:7000",
                         "tcp://127.0.0.1:0;192.0.2.1:7000",
                         "udp://127.0.0.1:7000",
                         "tcp://127.0.0.1",
                         ""};
  for (size_t i = 0; i < COUNT_OF(other); i++) assert_false(endpoint_is_local(other[i]));
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(loopback_and_ipc_are_local),
                                     cmocka_unit_test(whatever_another_host_might_reach_is_not)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
