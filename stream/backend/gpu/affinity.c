#include "stream/backend/gpu/affinity.h"

#include "base/buffer.h"

#include <ctype.h>
#include <sched.h>
#include <stdlib.h>

/* A list such as "0-15,32-47". */
static cpu_set_t parse_cores(const char *list) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  for (char *end; isdigit((unsigned char)*list); list = end + (*end == ',')) {
    const long first = strtol(list, &end, 10),
               last = *end == '-' ? strtol(end + 1, &end, 10) : first;
    for (long core = first; core <= last && core < CPU_SETSIZE; core++) CPU_SET(core, &cores);
  }
  return cores;
}

void pin_near_device(const char *devices, const char *address) {
  Buffer path = {0}, list = {0};
  buffer_printf(&path, "%s/", devices);
  for (; *address; address++) buffer_printf(&path, "%c", tolower((unsigned char)*address));
  buffer_printf(&path, "/local_cpulist");
  Error ignored;
  cpu_set_t allowed;
  if (buffer_read_file(&list, (const char *)path.data, 1 << 16, &ignored) &&
      sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    const cpu_set_t near = parse_cores((const char *)list.data);
    CPU_AND(&allowed, &allowed, &near);
    if (CPU_COUNT(&allowed)) sched_setaffinity(0, sizeof allowed, &allowed);
  }
  buffer_free(&path);
  buffer_free(&list);
}
