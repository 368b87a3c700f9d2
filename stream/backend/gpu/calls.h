/* The driver calls that CUDA and HIP have in common, which differ only in name:
 *
 *     CALL(our name, CUDA's name, the suffix that cuda.h gives it, HIP's name, (parameters))
 *
 * Without its suffix, a CUDA symbol is an older call, often with 32-bit sizes. Every call returns 0
 * or an error code. test/unit/gpu/headers.c checks each line against the vendors' headers. */
#pragma once

/* clang-format off */
#define DRIVER_CALLS(CALL)                                                                         \
  CALL(init, cuInit, , hipInit, (unsigned flags))                                                  \
  CALL(count_devices, cuDeviceGetCount, , hipGetDeviceCount, (int *count))                         \
  CALL(get_device, cuDeviceGet, , hipDeviceGet, (int *device, int number))                         \
  CALL(name_device, cuDeviceGetName, , hipDeviceGetName, (char *name, int size, int device))       \
  CALL(measure_memory, cuMemGetInfo, _v2, hipMemGetInfo, (size_t *free_bytes, size_t *bytes))      \
  CALL(locate_device, cuDeviceGetPCIBusId, , hipDeviceGetPCIBusId,                                 \
       (char *address, int size, int device))                                                      \
  CALL(load_module, cuModuleLoad, , hipModuleLoad, (GpuModule *module, const char *path))          \
  CALL(unload_module, cuModuleUnload, , hipModuleUnload, (GpuModule module))                       \
  CALL(find_function, cuModuleGetFunction, , hipModuleGetFunction,                                 \
       (GpuFunction *function, GpuModule module, const char *name))                                \
  CALL(allocate, cuMemAlloc, _v2, hipMalloc, (GpuAddress *memory, size_t size))                    \
  CALL(release, cuMemFree, _v2, hipFree, (GpuAddress memory))                                      \
  CALL(allocate_pinned, cuMemHostAlloc, , hipHostMalloc,                                           \
       (void **memory, size_t size, unsigned flags))                                               \
  CALL(release_pinned, cuMemFreeHost, , hipHostFree, (void *memory))                               \
  CALL(create_queue, cuStreamCreate, , hipStreamCreateWithFlags, (GpuQueue *queue, unsigned flags))\
  CALL(destroy_queue, cuStreamDestroy, _v2, hipStreamDestroy, (GpuQueue queue))                    \
  CALL(wait_for_queue, cuStreamSynchronize, , hipStreamSynchronize, (GpuQueue queue))              \
  CALL(create_event, cuEventCreate, , hipEventCreateWithFlags, (GpuEvent *event, unsigned flags))  \
  CALL(destroy_event, cuEventDestroy, _v2, hipEventDestroy, (GpuEvent event))                      \
  CALL(record_event, cuEventRecord, , hipEventRecord, (GpuEvent event, GpuQueue queue))            \
  CALL(wait_for_event, cuEventSynchronize, , hipEventSynchronize, (GpuEvent event))                \
  CALL(time_events, cuEventElapsedTime, _v2, hipEventElapsedTime,                                  \
       (float *milliseconds, GpuEvent start, GpuEvent end))                                        \
  CALL(upload, cuMemcpyHtoDAsync, _v2, hipMemcpyHtoDAsync,                                         \
       (GpuAddress to, GpuSource from, size_t size, GpuQueue queue))                               \
  CALL(download, cuMemcpyDtoHAsync, _v2, hipMemcpyDtoHAsync,                                       \
       (void *to, GpuAddress from, size_t size, GpuQueue queue))                                   \
  CALL(fill, cuMemsetD8Async, , hipMemsetD8Async,                                                  \
       (GpuAddress to, unsigned char value, size_t size, GpuQueue queue))                          \
  CALL(launch, cuLaunchKernel, , hipModuleLaunchKernel,                                            \
       (GpuFunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, \
        unsigned block_y, unsigned block_z, unsigned shared_size, GpuQueue queue,                  \
        void **parameters, void **extra))

/* Likewise, but Rossi does without graphs if a driver lacks any of these. */
#define GRAPH_CALLS(CALL)                                                                          \
  CALL(begin_capture, cuStreamBeginCapture, _v2, hipStreamBeginCapture,                            \
       (GpuQueue queue, GpuCaptureMode mode))                                                      \
  CALL(end_capture, cuStreamEndCapture, , hipStreamEndCapture, (GpuQueue queue, GpuGraph *graph))  \
  CALL(make_runnable, cuGraphInstantiateWithFlags, , hipGraphInstantiateWithFlags,                 \
       (GpuRunnableGraph *runnable, GpuGraph graph, unsigned long long flags))                     \
  CALL(launch_graph, cuGraphLaunch, , hipGraphLaunch, (GpuRunnableGraph runnable, GpuQueue queue)) \
  CALL(destroy_graph, cuGraphDestroy, , hipGraphDestroy, (GpuGraph graph))                         \
  CALL(destroy_runnable, cuGraphExecDestroy, , hipGraphExecDestroy, (GpuRunnableGraph runnable))

/* Likewise, for a card to read the input in place. Without them the input is copied first. */
#define PINNING_CALLS(CALL)                                                                        \
  CALL(pin, cuMemHostRegister, _v2, hipHostRegister, (void *memory, size_t size, unsigned flags))  \
  CALL(unpin, cuMemHostUnregister, , hipHostUnregister, (void *memory))                            \
  CALL(locate_pinned, cuMemHostGetDevicePointer, _v2, hipHostGetDevicePointer,                     \
       (GpuAddress *address, void *memory, unsigned flags))

/* The calls of one vendor alone: CALL(our name, its name, suffix, result, (parameters)). */
#define CUDA_CALLS(CALL)                                                                           \
  CALL(retain_context, cuDevicePrimaryCtxRetain, , GpuStatus, (GpuContext *context, int device))   \
  CALL(release_context, cuDevicePrimaryCtxRelease, _v2, GpuStatus, (int device))                   \
  CALL(set_context, cuCtxSetCurrent, , GpuStatus, (GpuContext context))                            \
  CALL(push_context, cuCtxPushCurrent, _v2, GpuStatus, (GpuContext context))                       \
  CALL(pop_context, cuCtxPopCurrent, _v2, GpuStatus, (GpuContext *context))                        \
  CALL(get_attribute, cuDeviceGetAttribute, , GpuStatus,                                           \
       (int *value, GpuAttribute attribute, int device))                                           \
  CALL(set_function_attribute, cuFuncSetAttribute, , GpuStatus,                                    \
       (GpuFunction function, GpuFunctionAttribute attribute, int value))                          \
  CALL(get_error_text, cuGetErrorString, , GpuStatus, (GpuStatus status, const char **text))

#define HIP_CALLS(CALL)                                                                            \
  CALL(set_device, hipSetDevice, , GpuStatus, (int number))                                        \
  CALL(error_text, hipGetErrorString, , const char *, (GpuStatus status))
/* clang-format on */

enum {
  QUEUE_NON_BLOCKING = 1, /* it does not wait for the default queue */
  EVENT_SLEEPING = 1,     /* a thread that waits for it does not spin */
  EVENT_UNTIMED = 2,
  CAPTURE_THIS_THREAD = 1, /* other threads may meanwhile make any call */
  PIN_FOR_ALL_CARDS = 1,
  PIN_MAPPED = 2, /* kernels can read it */
  PIN_READ_ONLY_CUDA = 8,
  ATTRIBUTE_MAJOR = 75, /* of the compute capability */
  ATTRIBUTE_MINOR = 76,
  FUNCTION_MAX_SHARED_SIZE = 8,
  /* What the first call returns on a machine without a card. */
  STATUS_NO_DEVICE = 100,
  STATUS_STUB_CUDA = 34, /* the library is the toolkit's, which is only for linking */
  STATUS_INVALID_DEVICE_HIP = 101,
  /* The words of a launch's `extra` list. */
  EXTRA_ARGUMENTS = 1,
  EXTRA_SIZE = 2,
  EXTRA_END_CUDA = 0,
  EXTRA_END_HIP = 3,
};
