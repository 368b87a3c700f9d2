/* Turns a function into a kernel, in each build of its file.
 *
 * The scalar build is also the host's: it alone holds the descriptors and the host steps. */
#pragma once

#include "device/portable/block.h"
#include "stream/algorithm.h"

#define QUOTE_TOKEN(token) #token
#define QUOTE(token) QUOTE_TOKEN(token)
#define JOIN_TOKENS(a, b) a##_##b
#define JOIN(a, b) JOIN_TOKENS(a, b)

/* Linker sections collect what the files declare, so that no central list names them. */
#define REGISTER(Type, object, section_name) \
  static const Type *const object##_entry __attribute__((used, section(section_name))) = &object

#ifndef ROSSI_BLOCK_PERCENT
#define ROSSI_BLOCK_PERCENT 100
#endif

#define EXPANDED_KERNEL_ENTRY(symbol, ...) KERNEL_ENTRY(symbol, __VA_ARGS__)

/* KERNEL(function, threads, shared_kib) follows `DEVICE void function(const Args *a, Block
 * *block)`. On a GPU a block has that many threads and KiB of shared memory, 63 at most. */
#define KERNEL(function, threads, shared_kib) \
  KERNEL_OF(QUOTE(ALGORITHM), JOIN(ALGORITHM, function), function, Args, threads, shared_kib)

/* A kernel of no algorithm, with arguments of its own. */
#define NAMED_KERNEL(...) KERNEL_OF(NULL, __VA_ARGS__)

#if defined(__CUDACC__) || defined(__HIP__)
#define KERNEL_OF(owner, name, function, Arguments, threads, shared_kib) \
  EXPANDED_KERNEL_ENTRY(name, function, Arguments, SCALED_THREADS(threads, ROSSI_BLOCK_PERCENT))
#elif !defined(ROSSI_HOST)
#define KERNEL_OF(owner, name, function, Arguments, threads, shared_kib) \
  EXPANDED_KERNEL_ENTRY(JOIN(name, ROSSI_BUILD), function, Arguments, threads)
#else
#define KERNEL_OF(owner, name, function, Arguments, threads, shared_kib)                    \
  EXPANDED_KERNEL_ENTRY(JOIN(name, scalar), function, Arguments, threads)                   \
  __attribute__((weak)) KernelEntry JOIN(name, avx2), JOIN(name, avx512), JOIN(name, neon), \
      JOIN(name, simt);                                                                     \
  static const Kernel function##_kernel = {QUOTE(name),                                     \
                                           ROSSI_MODULE,                                    \
                                           ROSSI_SOURCE,                                    \
                                           owner,                                           \
                                           threads,                                         \
                                           (shared_kib)*1024,                               \
                                           {JOIN(name, scalar), JOIN(name, avx2),           \
                                            JOIN(name, avx512), JOIN(name, neon),           \
                                            JOIN(name, simt)}};                             \
  REGISTER(Kernel, function##_kernel, "rossi_kernels");
#endif

/* LAUNCH runs a block for each selected event. LAUNCH_FLAT shares out items from 0 to n - 1 over
 * blocks, whatever their event; n is the number of events, or a multiple of one table's rows. HOST
 * marks the host step and its helpers. */
#ifdef ROSSI_HOST
#define HOST static
#define LAUNCH(step, function, args) step_launch(step, &function##_kernel, args, sizeof *(args))
#define LAUNCH_FLAT(step, function, args, n) \
  step_launch_flat(step, &function##_kernel, args, sizeof *(args), n)
#else
#define HOST static inline UNUSED
#define LAUNCH(step, function, args) ((void)(step), (void)(args))
#define LAUNCH_FLAT(step, function, args, n) ((void)(step), (void)(args), (void)(n))
#endif
