/* The work for one queue. It is only listed until the host is about to wait for it. A list that
 * equals the one before, byte for byte, is then replayed as a graph, in one call of the driver. */
#pragma once

#include "base/buffer.h"
#include "stream/algorithm.h"
#include "stream/backend/gpu/driver.h"

typedef struct {
  Driver *driver;
  GpuQueue queue;
  Buffer listed, last, in_graph; /* the present list, the one before, and that of `graph` */
  GpuRunnableGraph graph;
  uint64_t replays; /* of that graph */
  bool without_graphs;
} Commands;

Commands commands_open(Driver *driver, GpuQueue queue);
void commands_close(Commands *commands);

/* The host's side of a copy must be pinned. */
void commands_upload(Commands *commands, void *device, const void *host, size_t size);
void commands_download(Commands *commands, void *host, void *device, size_t size);
void commands_zero(Commands *commands, void *device, size_t size);
void commands_launch(Commands *commands, const Kernel *kernel, GpuFunction function,
                     const void *args, size_t size);
void commands_mark(Commands *commands, GpuEvent event);

/* Gives the list to the driver, and starts a new one. `repeats` says that it may come again. */
void commands_submit(Commands *commands, bool repeats);
