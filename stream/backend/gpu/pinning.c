#include "stream/backend/gpu/pinning.h"

#include "base/buffer.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

/* Pinning costs more than one copy, so it waits until the memory is used again. */
typedef enum { UNSEEN, SEEN_ONCE, PINNED, REFUSED } PinState;

/* It may outlive every stream, and so has a driver and a context of its own. */
typedef struct {
  Pin pin;
  pthread_mutex_t lock;
  PinState state;
  Driver driver;
  int device;
  GpuContext context; /* under CUDA */
  void *pages;
} GpuPin;

static void release_pin(Pin *base) {
  GpuPin *pin = (GpuPin *)base;
  Driver *driver = &pin->driver;
  if (pin->context) DRIVE_ANYWAY(driver, push_context, pin->context);
  if (pin->state == PINNED) DRIVE_ANYWAY(driver, unpin, pin->pages);
  if (pin->context) {
    DRIVE_ANYWAY(driver, pop_context, &pin->context);
    DRIVE_ANYWAY(driver, release_context, pin->device);
  }
  free(pin);
}

/* Several streams may come for the same memory at once. */
static GpuPin *find_pin(const Driver *driver, int device, Pin **place) {
  Pin *there = __atomic_load_n(place, __ATOMIC_ACQUIRE);
  if (there) return (GpuPin *)there;
  GpuPin *made = allocate(1, sizeof *made);
  *made = (GpuPin){{release_pin}, PTHREAD_MUTEX_INITIALIZER, UNSEEN, *driver, .device = device};
  if (__atomic_compare_exchange_n(place, &there, &made->pin, false, __ATOMIC_ACQ_REL,
                                  __ATOMIC_ACQUIRE))
    return made;
  free(made);
  return (GpuPin *)there;
}

static bool try_to_pin(GpuPin *pin, Pinnable memory) {
  Driver *driver = &pin->driver;
  const bool is_cuda = driver->vendor == VENDOR_CUDA;
  const size_t page = (size_t)getpagesize(), lead = (uintptr_t)memory.start % page;
  const unsigned flags =
      PIN_FOR_ALL_CARDS | PIN_MAPPED | (memory.read_only && is_cuda ? PIN_READ_ONLY_CUDA : 0);
  GpuContext context;
  if (is_cuda && DRIVE(driver, retain_context, &context, pin->device)) pin->context = context;
  pin->pages = (void *)(memory.start - lead);
  return DRIVE(driver, pin, pin->pages, (lead + memory.size + page - 1) / page * page, flags);
}

const uint8_t *reach_host_memory(Driver *driver, int device, Pinnable memory, bool at_once) {
  if (!memory.pin || !driver->can_pin || driver->failed) return NULL;
  GpuPin *pin = find_pin(driver, device, memory.pin);
  if (pin->driver.vendor != driver->vendor) return NULL;
  pthread_mutex_lock(&pin->lock);
  if (pin->state == UNSEEN && !at_once)
    pin->state = SEEN_ONCE;
  else if (pin->state == UNSEEN || pin->state == SEEN_ONCE)
    pin->state = try_to_pin(pin, memory) ? PINNED : REFUSED;
  const bool is_pinned = pin->state == PINNED;
  pthread_mutex_unlock(&pin->lock);
  GpuAddress pages;
  const bool reached = is_pinned && DRIVE(driver, locate_pinned, &pages, pin->pages, 0);
  driver->failed = false;
  return reached ? (const uint8_t *)pages + (memory.start - (const uint8_t *)pin->pages) : NULL;
}
