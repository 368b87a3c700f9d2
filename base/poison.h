/* Lets AddressSanitizer see the bounds of buffers that we cut from a pool. */
#pragma once

#include <stddef.h>

#ifdef __has_feature /* Clang's way of saying it */
#if __has_feature(address_sanitizer)
#define ADDRESS_SANITIZER
#endif
#endif

#if defined(__SANITIZE_ADDRESS__) || defined(ADDRESS_SANITIZER)
#include <sanitizer/asan_interface.h>
#define POISON_GAP 32 /* bytes left unused after each buffer */
#define poison(memory, size) __asan_poison_memory_region(memory, size)
#define unpoison(memory, size) __asan_unpoison_memory_region(memory, size)
#else
#define POISON_GAP 0
#define poison(memory, size) ((void)(memory), (void)(size))
#define unpoison(memory, size) ((void)(memory), (void)(size))
#endif
