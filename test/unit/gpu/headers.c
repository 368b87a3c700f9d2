/* Checks stream/backend/gpu/calls.h against a vendor's own header: cuda.h with CHECK_CUDA, else
 * hip_runtime_api.h. Types and constants are checked as this file compiles. */
#include "test/unit/testing.h"

#include "stream/backend/gpu/calls.h"

#include <assert.h>
#include <string.h>

#ifdef CHECK_CUDA
#include <cuda.h>

typedef CUresult GpuStatus;
typedef CUdeviceptr GpuAddress;
typedef const void *GpuSource;
typedef CUdevice_attribute GpuAttribute;
typedef CUfunction_attribute GpuFunctionAttribute;
typedef CUcontext GpuContext;
typedef CUmodule GpuModule;
typedef CUfunction GpuFunction;
typedef CUstream GpuQueue;
typedef CUevent GpuEvent;
typedef CUgraph GpuGraph;
typedef CUgraphExec GpuRunnableGraph;
typedef CUstreamCaptureMode GpuCaptureMode;

#define CHECK(name, cuda, suffix, hip, parameters) \
  CHECK_CALL(#cuda #suffix, cuda, GpuStatus, parameters)
#define OWN_CALLS CUDA_CALLS
static_assert(CUDA_SUCCESS == 0 && (int)CU_STREAM_NON_BLOCKING == QUEUE_NON_BLOCKING &&
                  (int)CU_EVENT_DISABLE_TIMING == EVENT_UNTIMED && CU_EVENT_DEFAULT == 0 &&
                  (int)CU_EVENT_BLOCKING_SYNC == EVENT_SLEEPING &&
                  (int)CU_STREAM_CAPTURE_MODE_THREAD_LOCAL == CAPTURE_THIS_THREAD &&
                  (int)CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR == ATTRIBUTE_MAJOR &&
                  (int)CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR == ATTRIBUTE_MINOR &&
                  (int)CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES == FUNCTION_MAX_SHARED_SIZE,
              "flags");
static_assert(CU_MEMHOSTREGISTER_PORTABLE == PIN_FOR_ALL_CARDS &&
                  CU_MEMHOSTREGISTER_DEVICEMAP == PIN_MAPPED &&
                  CU_MEMHOSTREGISTER_READ_ONLY == PIN_READ_ONLY_CUDA,
              "pinning");
static_assert((int)CUDA_ERROR_NO_DEVICE == STATUS_NO_DEVICE &&
                  (int)CUDA_ERROR_STUB_LIBRARY == STATUS_STUB_CUDA,
              "codes");
static const void *const their_words[] = {CU_LAUNCH_PARAM_BUFFER_POINTER,
                                          CU_LAUNCH_PARAM_BUFFER_SIZE, CU_LAUNCH_PARAM_END};
static const uintptr_t our_words[] = {EXTRA_ARGUMENTS, EXTRA_SIZE, EXTRA_END_CUDA};

#else
#include <hip/hip_runtime_api.h>

typedef hipError_t GpuStatus;
typedef hipDeviceptr_t GpuAddress;
#if HIP_VERSION_MAJOR < 7
typedef void *GpuSource;
#else
typedef const void *GpuSource;
#endif
typedef hipModule_t GpuModule;
typedef hipFunction_t GpuFunction;
typedef hipStream_t GpuQueue;
typedef hipEvent_t GpuEvent;
typedef hipGraph_t GpuGraph;
typedef hipGraphExec_t GpuRunnableGraph;
typedef hipStreamCaptureMode GpuCaptureMode;

#define CHECK(name, cuda, suffix, hip, parameters) CHECK_CALL(#hip, hip, GpuStatus, parameters)
#define OWN_CALLS HIP_CALLS
/* NOLINTBEGIN(misc-redundant-expression): several of the flags are 0 */
static_assert(hipSuccess == 0 && hipStreamNonBlocking == QUEUE_NON_BLOCKING &&
                  hipEventDisableTiming == EVENT_UNTIMED && hipEventDefault == 0 &&
                  hipEventBlockingSync == EVENT_SLEEPING && hipHostMallocDefault == 0 &&
                  (int)hipStreamCaptureModeThreadLocal == CAPTURE_THIS_THREAD,
              "flags");
/* NOLINTEND(misc-redundant-expression) */
static_assert(hipHostRegisterPortable == PIN_FOR_ALL_CARDS && hipHostRegisterMapped == PIN_MAPPED,
              "pinning");
static_assert((int)hipErrorNoDevice == STATUS_NO_DEVICE &&
                  (int)hipErrorInvalidDevice == STATUS_INVALID_DEVICE_HIP,
              "codes");
static const void *const their_words[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER,
                                          HIP_LAUNCH_PARAM_BUFFER_SIZE, HIP_LAUNCH_PARAM_END};
static const uintptr_t our_words[] = {EXTRA_ARGUMENTS, EXTRA_SIZE, EXTRA_END_HIP};
#endif

static_assert(sizeof(GpuStatus) == sizeof(int) && sizeof(GpuAddress) == sizeof(void *), "widths");

/* By now the header's macros have turned `symbol` into the name that it stands for. */
#define CHECK_CALL(ours, symbol, Result, parameters)                                        \
  static_assert(__builtin_types_compatible_p(__typeof__(symbol), Result parameters), ours); \
  check_name(ours, #symbol);
#define CHECK_OWN(name, symbol, suffix, Result, parameters) \
  CHECK_CALL(#symbol #suffix, symbol, Result, parameters)

static void check_name(const char *ours, const char *theirs) {
  if (strcmp(theirs, "cuEventElapsedTime") == 0) return; /* before CUDA 13: see driver.c */
  assert_string_equal(ours, theirs);
}

static void calls_are_as_the_header_declares_them(void **state) {
  (void)state;
  DRIVER_CALLS(CHECK)
  GRAPH_CALLS(CHECK)
  PINNING_CALLS(CHECK)
  OWN_CALLS(CHECK_OWN)
  assert_memory_equal(our_words, their_words, sizeof our_words);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(calls_are_as_the_header_declares_them)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
