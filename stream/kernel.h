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
  LEAN_KERNEL(function, threads, shared_kib, USUAL_RESIDENT_THREADS)

/* Room for 384 threads on a multiprocessor holds a kernel to 168 registers. With 255, the large
 * kernels leave it mostly idle; with 128 they spill, and are no faster on an H100. A kernel that
 * can do with fewer asks for more threads. */
#define USUAL_RESIDENT_THREADS 384
#define LEAN_KERNEL(function, threads, shared_kib, resident_threads)                          \
  KERNEL_OF(QUOTE(ALGORITHM), JOIN(ALGORITHM, function), function, Args, threads, shared_kib, \
            resident_threads)

/* A kernel of no algorithm, with arguments of its own. */
#define NAMED_KERNEL(...) KERNEL_OF(NULL, __VA_ARGS__, USUAL_RESIDENT_THREADS)

#if defined(__CUDACC__) || defined(__HIP__)
#define KERNEL_OF(owner, name, function, Arguments, threads, shared_kib, resident)               \
  EXPANDED_KERNEL_ENTRY(name, function, Arguments, SCALED_THREADS(threads, ROSSI_BLOCK_PERCENT), \
                        resident)
#elif !defined(ROSSI_HOST)
#define KERNEL_OF(owner, name, function, Arguments, threads, shared_kib, resident) \
  EXPANDED_KERNEL_ENTRY(JOIN(name, ROSSI_BUILD), function, Arguments, threads)
#else
#define KERNEL_OF(owner, name, function, Arguments, threads, shared_kib, resident)          \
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
 * blocks, whatever their event; n is the number of events, or a multiple of one table's rows.
 * LAUNCH_ROWS does so with the rows of a table, for FOR_ROWS of device/portable/rows.h.
 *
 * In a KernelChain, FOR_EVENT is LAUNCH, and FOR_EACH_HALF has two blocks an event, which differ in
 * their `half`. HOST marks the host step and its helpers. */
#ifdef ROSSI_HOST
#define HOST static
#define LAUNCH(step, function, args) step_launch(step, &function##_kernel, args, sizeof *(args))
#define LAUNCH_FLAT(step, function, args, n) \
  step_launch_flat(step, &function##_kernel, args, sizeof *(args), n)
#define LAUNCH_ROWS(step, function, args, table) \
  step_launch_rows(step, &function##_kernel, args, sizeof *(args), table)
#define CHAIN_LINK(chain, function, half_bits) chain_add_link(chain, &function##_kernel, half_bits)
#else
#define HOST static inline UNUSED
#define LAUNCH(step, function, args) ((void)(step), (void)(args))
#define LAUNCH_FLAT(step, function, args, n) ((void)(step), (void)(args), (void)(n))
#define LAUNCH_ROWS(step, function, args, table) ((void)(step), (void)(args), (void)(table))
#define CHAIN_LINK(chain, function, half_bits) (void)(chain)
#endif
#define FOR_EVENT(chain, function) CHAIN_LINK(chain, function, 0)
#define FOR_EACH_HALF(chain, function) CHAIN_LINK(chain, function, 1)
