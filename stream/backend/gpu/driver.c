#include "stream/backend/gpu/driver.h"

#include "base/buffer.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  size_t member;
  const char *names[2]; /* for each Vendor; NULL if it has no such call */
} Symbol;

#define COMMON_SYMBOL(name, cuda, suffix, hip, ...) {offsetof(Driver, name), {#cuda #suffix, #hip}},
#define CUDA_SYMBOL(name, cuda, suffix, ...) {offsetof(Driver, name), {#cuda #suffix, NULL}},
#define HIP_SYMBOL(name, hip, ...) {offsetof(Driver, name), {NULL, #hip}},

#define ONE_MORE(...) +1 /* NOLINT(bugprone-macro-parentheses): a term of a sum */
enum {
  N_GRAPH_CALLS = 0 GRAPH_CALLS(ONE_MORE),
  N_OPTIONAL_CALLS = N_GRAPH_CALLS PINNING_CALLS(ONE_MORE)
};

static const Symbol symbols[] = {GRAPH_CALLS(COMMON_SYMBOL) PINNING_CALLS(
    COMMON_SYMBOL) DRIVER_CALLS(COMMON_SYMBOL) CUDA_CALLS(CUDA_SYMBOL) HIP_CALLS(HIP_SYMBOL)};

static const struct {
  const char *variable, *files[5];
} libraries[] = {
    [VENDOR_CUDA] = {"ROSSI_CUDA_DRIVER", {"libcuda.so.1"}},
    [VENDOR_HIP] = {"ROSSI_HIP_DRIVER",
                    {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "libamdhip64.so"}},
};

bool driver_is_named(Vendor vendor) {
  const char *file = getenv(libraries[vendor].variable);
  return file && *file;
}

/* It is never closed: a driver keeps threads of its own. */
static void *open_library(Vendor vendor, Error *error) {
  const char *const chosen[] = {getenv(libraries[vendor].variable), NULL};
  for (const char *const *file = driver_is_named(vendor) ? chosen : libraries[vendor].files; *file;
       file++) {
    void *library = dlopen(*file, RTLD_NOW | RTLD_LOCAL);
    if (library) return library;
    error_set(error, "cannot load the driver: %s", dlerror());
  }
  return NULL;
}

static void *find_symbol(void *library, const char *name) {
  void *function = dlsym(library, name);
  /* Drivers before CUDA 12.8 have only the plain name of this call, with the same parameters. */
  if (!function && strcmp(name, "cuEventElapsedTime_v2") == 0)
    function = dlsym(library, "cuEventElapsedTime");
  return function;
}

static bool is_turned_off(const char *variable) {
  const char *value = getenv(variable);
  return value && strcmp(value, "0") == 0;
}

bool driver_load(Driver *driver, Vendor vendor, Error *error) {
  *driver = (Driver){.vendor = vendor};
  /* By default all streams share 8 queues to the card, and wait for each other there. */
  if (vendor == VENDOR_CUDA) setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", false);
  void *library = open_library(vendor, error);
  if (!library) return false;
  driver->found = true;
  driver->has_graphs = !is_turned_off("ROSSI_GRAPHS");
  driver->can_pin = !is_turned_off("ROSSI_PINNING");
  for (size_t s = 0; s < COUNT_OF(symbols); s++) {
    const char *name = symbols[s].names[vendor];
    if (!name) continue;
    void *function = find_symbol(library, name);
    if (!function && s >= N_OPTIONAL_CALLS)
      return FAIL(error, "the driver has no %s: it may be too old", name);
    if (!function) *(s < N_GRAPH_CALLS ? &driver->has_graphs : &driver->can_pin) = false;
    memcpy((char *)driver + symbols[s].member, &function, sizeof function);
  }
  return true;
}

bool driver_check(Driver *driver, size_t call, GpuStatus status) {
  driver->n_calls++;
  if (status == 0 || driver->failed) return !driver->failed;
  const Symbol *symbol = symbols;
  while (symbol->member != call) symbol++;
  const char *text = NULL;
  if (driver->vendor == VENDOR_HIP)
    text = driver->error_text(status);
  else
    driver->get_error_text(status, &text);
  driver->failed = true;
  driver->status = status;
  return FAIL(&driver->failure, "%s failed: %s (code %d)", symbol->names[driver->vendor],
              text ? text : "unknown error", status);
}

bool driver_sees_no_card(const Driver *driver) {
  return driver->status == STATUS_NO_DEVICE ||
         driver->status ==
             (driver->vendor == VENDOR_CUDA ? STATUS_STUB_CUDA : STATUS_INVALID_DEVICE_HIP);
}
