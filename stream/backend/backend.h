/* A back end runs kernels for one stream. Each is a small struct of functions around its own state.
 */
#pragma once

#include "base/error.h"
#include "base/pin.h"
#include "stream/algorithm.h"

typedef struct Backend Backend;

/* Work is queued in order, and may happen at any time before the next wait(). A failure is kept
 * until wait() reports it. Only the thread that opened a back end uses it. */
struct Backend {
  char name[32];    /* "cpu-avx2", "cuda", ... */
  char device[256]; /* the processor's or the card's name */
  bool host_memory; /* whether kernels and the host share memory, and work is done at once */
  bool like_gpu;    /* whether to spare it waits, and its blocks all hold scratch memory at once */
  uint32_t slice_events; /* how many events to take through the sequence at a time */
  size_t default_pool_size;
  size_t free_memory; /* of a card, when this was opened */
  int number;         /* of a card, as --device gives it */
  KernelBuild build;  /* of the kernels that a CPU runs */
  int architecture;   /* of an NVIDIA card, such as 90 */
  int n_devices;      /* the cards of this kind in the machine; 0 on a CPU */
  Error passed_over;  /* under "auto": why a faster card, which is there, did not start; or empty */
  /* While this is set, a GPU times its launches, and wait() adds to an entry for each of
   * all_kernels(). Change it only just after a wait(). */
  double *kernel_seconds;

  bool is_traced; /* then a GPU gets each launch at once, for a profiler to see where it belongs */
  uint64_t driver_calls;              /* so far */
  const struct ThreadUse *thread_use; /* on `simt`, so far, for each of all_kernels() */

  void *(*allocate)(Backend *backend, size_t size, Error *error);
  void (*release)(Backend *backend, void *memory);
  /* Unless `host_memory`: pinned memory to fill, or NULL after a failure. The next call must be
   * an upload() from there, which then saves a copy. */
  void *(*stage)(Backend *backend, size_t size);
  /* Unless `host_memory`: the address at which kernels can read this memory of the host, or NULL.
   * It is pinned when it is first asked for `at_once`, or else the second time. */
  const uint8_t *(*reach)(Backend *backend, Pinnable memory, bool at_once);
  /* `host` may be reused as soon as upload() returns, and holds a download after wait(). */
  void (*upload)(Backend *backend, void *device, const void *host, size_t size);
  void (*download)(Backend *backend, void *host, const void *device, size_t size);
  void (*zero)(Backend *backend, void *device, size_t size);
  /* `args` begins with a Launch, which gives the grid. It is never empty. */
  void (*launch)(Backend *backend, const Kernel *kernel, const void *args, size_t size);
  bool (*wait)(Backend *backend, Error *error);
  /* A wait() for work that is likely to come again, which a GPU then replays as a graph. */
  bool (*finish)(Backend *backend, Error *error);
  /* For the calling thread: another back end on the same device, which shares its modules. */
  Backend *(*open_beside)(const Backend *backend, Error *error);
  void (*close)(Backend *backend);
};

/* `name` is a value of --backend; `device` numbers the GPUs of that kind. */
Backend *backend_open(const char *name, int device, Error *error);

/* The same, but a GPU loads each module only when it is first needed, and so opens without any. */
Backend *backend_open_bare(const char *name, int device, Error *error);

/* New device memory with a copy of the data; NULL if there is none. */
void *backend_copy(Backend *backend, const void *data, size_t size, Error *error);

/* The values of --backend other than "auto" and "cpu", fastest first, then NULL. */
const char *const *backend_names(void);

Backend *cpu_open(KernelBuild build, Error *error);
Backend *simt_open(Error *error);

/* On failure, `broken` says that this machine has such a card and its driver, or seems to. */
Backend *cuda_open(int device, bool bare, bool *broken, Error *error);
Backend *hip_open(int device, bool bare, bool *broken, Error *error);
