#include "stream/device.h"

#include "base/buffer.h"

#include <stdlib.h>

Device *device_open(Backend *backend, size_t max_buffers, Error *error) {
  Device *device = allocate(1, sizeof *device);
  *device = (Device){.lock = PTHREAD_MUTEX_INITIALIZER,
                     .users = 1,
                     .reserve_lock = PTHREAD_MUTEX_INITIALIZER,
                     .proof.lock = PTHREAD_MUTEX_INITIALIZER};
  if (pool_open(&device->reserve, backend, RESERVE_SIZE, max_buffers, error)) return device;
  free(device);
  return NULL;
}

Device *device_join(Device *device) {
  pthread_mutex_lock(&device->lock);
  device->users++;
  pthread_mutex_unlock(&device->lock);
  return device;
}

void device_leave(Device *device, Backend *backend) {
  if (!device) return;
  pthread_mutex_lock(&device->lock);
  const bool is_last = --device->users == 0;
  pthread_mutex_unlock(&device->lock);
  if (!is_last) return;
  proof_free(&device->proof);
  pool_close(&device->reserve, backend);
  free(device);
}

static void free_resident(Resident *resident, Backend *backend) {
  for (size_t i = 0; i < resident->count && !backend->host_memory; i++)
    if (resident->tables[i]) backend->release(backend, resident->tables[i]);
  free(resident);
}

static Resident *copy_conditions(Backend *backend, const ConditionSet *set, Error *error) {
  Resident *resident = allocate(1, sizeof *resident + set->count * sizeof *resident->tables);
  *resident = (Resident){.set = set, .serial = set->serial, .count = set->count};
  for (size_t i = 0; i < set->count; i++) {
    const Condition *table = &set->tables[i];
    resident->tables[i] =
        backend->host_memory ? table->data : backend_copy(backend, table->data, table->size, error);
    if (!resident->tables[i]) break;
  }
  if (backend->wait(backend, error)) return resident;
  free_resident(resident, backend);
  return NULL;
}

Resident *device_take_conditions(Device *device, Backend *backend, const ConditionSet *set,
                                 Error *error) {
  pthread_mutex_lock(&device->lock);
  Resident **link = &device->residents;
  while (*link && ((*link)->set != set || (*link)->serial != set->serial)) link = &(*link)->next;
  if (!*link) *link = copy_conditions(backend, set, error);
  Resident *resident = *link;
  if (resident) resident->users++;
  pthread_mutex_unlock(&device->lock);
  return resident;
}

void device_drop_conditions(Device *device, Backend *backend, Resident *resident) {
  if (!resident) return;
  pthread_mutex_lock(&device->lock);
  if (--resident->users == 0) {
    Resident **link = &device->residents;
    while (*link != resident) link = &(*link)->next;
    *link = resident->next;
    free_resident(resident, backend);
  }
  pthread_mutex_unlock(&device->lock);
}
