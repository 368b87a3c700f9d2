/* Cards are looked for in a made-up list of PCI devices. */
#include "stream/backend/gpu/presence.h"
#include "base/files.h"
#include "test/unit/testing.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

static void add_device(const char *bus, const char *address, const char *vendor, const char *kind) {
  Path path;
  snprintf(path.text, sizeof path.text, "%s/%s", bus, address);
  assert_true(make_folders(path.text, &(Error){0}));
  const char *files[][2] = {{"vendor", vendor}, {"class", kind}};
  for (size_t i = 0; i < 2; i++) {
    snprintf(path.text, sizeof path.text, "%s/%s/%s", bus, address, files[i][0]);
    FILE *file = fopen(path.text, "w");
    assert_non_null(file);
    fprintf(file, "%s\n", files[i][1]);
    fclose(file);
  }
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)status, (void)kind, (void)place;
  return remove(path);
}

static void only_a_visible_gpu_of_the_vendor_counts(void **state) {
  (void)state;
  char bus[] = "/tmp/rossi-pci-XXXXXX";
  assert_non_null(mkdtemp(bus));
  clearenv();
  add_device(bus, "0000:00:01.0", "0x10de", "0x040300"); /* sound */
  add_device(bus, "0000:00:02.0", "0x1a03", "0x030000"); /* a server's console */
  assert_false(card_is_fitted(bus, VENDOR_CUDA));
  add_device(bus, "0000:41:00.0", "0x10de", "0x030200");
  assert_true(card_is_fitted(bus, VENDOR_CUDA));
  assert_false(card_is_fitted(bus, VENDOR_HIP));

  const char *lists[] = {"", "-1", "NoDevFiles", "1,0", "GPU-8932f937"};
  for (size_t i = 0; i < 5; i++) {
    setenv("CUDA_VISIBLE_DEVICES", lists[i], true);
    assert_int_equal(card_is_fitted(bus, VENDOR_CUDA), i >= 3);
  }
  nftw(bus, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
  assert_false(card_is_fitted(bus, VENDOR_CUDA));
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(only_a_visible_gpu_of_the_vendor_counts)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
