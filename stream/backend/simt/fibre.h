/* Fibres: stacks that take turns on one thread. A switch costs no system call. */
#pragma once

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <ucontext.h>

/* Keeps a function's accesses from ThreadSanitizer, for which a switch orders nothing. */
#ifdef __SANITIZE_THREAD__
#define UNSEEN __attribute__((no_sanitize("thread")))
#else
#define UNSEEN
#endif

/* A zeroed Fibre stands for the stack of the thread that switches away from it. */
typedef struct Fibre {
  ucontext_t start;
  jmp_buf resume;
  void (*function)(void *argument); /* until it has started */
  void *argument;
  void *stack;
  struct Fibre *caller;        /* the fibre that last switched to this one */
  const void *sanitizer_stack; /* AddressSanitizer's view of the stack */
  size_t sanitizer_stack_size;
  void *sanitizer_thread; /* ThreadSanitizer's */
} Fibre;

/* The first switch to the fibre calls `function`, which must never return. */
void fibre_create(Fibre *fibre, void (*function)(void *), void *argument);

/* Returns when some fibre switches back to `from`. */
void fibre_switch(Fibre *from, Fibre *to);

void fibre_destroy(Fibre *fibre);
