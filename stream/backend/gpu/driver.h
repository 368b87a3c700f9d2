/* A GPU vendor's driver, loaded at run time. Building it needs none of the vendor's files. */
#pragma once

#include "base/error.h"
#include "stream/backend/gpu/calls.h"

#include <stddef.h>
#include <stdint.h>

typedef int GpuStatus, GpuAttribute, GpuFunctionAttribute, GpuCaptureMode;
typedef void *GpuAddress; /* an integer as wide in CUDA, which is passed in the same way */
typedef const void *GpuSource;
typedef struct GpuContext *GpuContext;
typedef struct GpuModule *GpuModule;
typedef struct GpuFunction *GpuFunction;
typedef struct GpuQueue *GpuQueue;
typedef struct GpuEvent *GpuEvent;
typedef struct GpuGraph *GpuGraph;
typedef struct GpuRunnableGraph *GpuRunnableGraph;

typedef enum { VENDOR_CUDA, VENDOR_HIP } Vendor;

#define COMMON_MEMBER(name, cuda, suffix, hip, parameters) GpuStatus(*name) parameters;
#define VENDOR_MEMBER(name, symbol, suffix, Result, parameters) Result(*name) parameters;

typedef struct {
  Vendor vendor;
  DRIVER_CALLS(COMMON_MEMBER)
  GRAPH_CALLS(COMMON_MEMBER)
  PINNING_CALLS(COMMON_MEMBER)
  CUDA_CALLS(VENDOR_MEMBER) /* NULL under HIP */
  HIP_CALLS(VENDOR_MEMBER)  /* NULL under CUDA */
  bool found;               /* the library is there, though it may lack calls */
  bool has_graphs, can_pin; /* unless ROSSI_GRAPHS or ROSSI_PINNING is 0 */
  uint64_t n_calls;
  bool failed;
  GpuStatus status; /* of the first failure, */
  Error failure;    /* and its message */
} Driver;

/* Finds the library, which ROSSI_CUDA_DRIVER or ROSSI_HIP_DRIVER may name, and all its calls. */
bool driver_load(Driver *driver, Vendor vendor, Error *error);

/* Whether that variable is set. */
bool driver_is_named(Vendor vendor);

/* Whether the failure, of one of the first calls, says that there is no card at all. */
bool driver_sees_no_card(const Driver *driver);

/* Makes a call unless an earlier one has failed, and says whether all is still well. */
#define DRIVE(driver, call, ...) (!(driver)->failed && DRIVE_ANYWAY(driver, call, __VA_ARGS__))

/* For the calls that give things back, which must be made after a failure too. */
#define DRIVE_ANYWAY(driver, call, ...) \
  driver_check(driver, offsetof(Driver, call), (driver)->call(__VA_ARGS__))

bool driver_check(Driver *driver, size_t call, GpuStatus status);
