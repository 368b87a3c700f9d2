#include "test/unit/testing.h"

#include "stream/pool.h"

enum { POOL_SIZE = 1 << 16, BUFFERS = 32 };

typedef struct {
  Backend *backend;
  Pool pool;
} Fixture;

static int open_pool(void **state) {
  Fixture *fixture = *state = test_malloc(sizeof *fixture);
  Error error;
  fixture->backend = backend_open("cpu", 0, &error);
  return !pool_open(&fixture->pool, fixture->backend, POOL_SIZE, BUFFERS, &error);
}

static int close_pool(void **state) {
  Fixture *fixture = *state;
  pool_close(&fixture->pool, fixture->backend);
  fixture->backend->close(fixture->backend);
  test_free(fixture);
  return 0;
}

static void buffers_never_overlap_and_all_memory_comes_back(void **state) {
  Pool *pool = &((Fixture *)*state)->pool;
  uint8_t *buffers[BUFFERS] = {0};
  size_t sizes[BUFFERS] = {0}, refusals = 0;
  unsigned seed = 1;
  for (int round = 0; round < 5000; round++) {
    const int b = rand_r(&seed) % BUFFERS;
    for (size_t i = 0; buffers[b] && i < sizes[b]; i++) assert_int_equal(buffers[b][i], b);
    pool_give(pool, buffers[b]);
    sizes[b] = (size_t)rand_r(&seed) % 5000;
    const size_t largest = pool_largest_gap(pool).size;
    buffers[b] = pool_take(pool, sizes[b]);
    assert_int_equal(buffers[b] != NULL, pool_padded(sizes[b]) <= largest);
    assert_int_equal((uintptr_t)buffers[b] % SCRATCH_ALIGNMENT, 0);
    if (buffers[b]) memset(buffers[b], b, sizes[b]);
    refusals += !buffers[b];
  }
  assert_true(refusals > 0);
  pool_give_all(pool);
  assert_int_equal(pool_largest_gap(pool).size, POOL_SIZE);
}

static void a_shared_buffer_lasts_until_all_give_it_back(void **state) {
  Pool *pool = &((Fixture *)*state)->pool;
  const void *buffer = pool_take(pool, POOL_SIZE / 2);
  pool_share(pool, buffer);
  pool_give(pool, buffer);
  assert_null(pool_take(pool, POOL_SIZE / 2));
  pool_give(pool, buffer);
  assert_ptr_equal(pool_take(pool, POOL_SIZE / 2), buffer);
}

static void a_buffer_can_give_back_its_end(void **state) {
  Pool *pool = &((Fixture *)*state)->pool;
  const uint8_t *buffer = pool_take(pool, POOL_SIZE / 2);
  pool_shrink(pool, buffer, 100);
  assert_ptr_equal(pool_take(pool, POOL_SIZE / 2), buffer + pool_padded(100));
}

static void a_size_that_would_wrap_is_refused(void **state) {
  assert_null(pool_take(&((Fixture *)*state)->pool, SIZE_MAX));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_setup_teardown(buffers_never_overlap_and_all_memory_comes_back, open_pool,
                                      close_pool),
      cmocka_unit_test_setup_teardown(a_shared_buffer_lasts_until_all_give_it_back, open_pool,
                                      close_pool),
      cmocka_unit_test_setup_teardown(a_buffer_can_give_back_its_end, open_pool, close_pool),
      cmocka_unit_test_setup_teardown(a_size_that_would_wrap_is_refused, open_pool, close_pool),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
