/* makecontext() starts a fibre. Later switches are long jumps, which leave the signal mask alone
 * and so are many times quicker than swapcontext(). */
#undef _FORTIFY_SOURCE /* which takes a jump to another stack for corruption */

#include "stream/backend/simt/fibre.h"

#include "base/buffer.h"
#include "base/poison.h"

#include <stdlib.h>

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

/* The compiler's own jumps are quicker still, and a sanitizer does not intercept them. */
#if defined(__clang__) && !defined(__x86_64__)
#define set_jump(buffer) _setjmp(buffer)
#define long_jump(buffer) _longjmp(buffer, 1)
#else
#define set_jump(buffer) __builtin_setjmp((void **)(buffer))
#define long_jump(buffer) __builtin_longjmp((void **)(buffer), 1)
#endif

enum { STACK_SIZE = 256 * 1024 };

/* These two tell the sanitizers of a switch. */
UNSEEN static void leave(Fibre *from, Fibre *to, void **fake_stack) {
  to->caller = from;
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_start_switch_fiber(fake_stack, to->sanitizer_stack, to->sanitizer_stack_size);
#endif
#ifdef __SANITIZE_THREAD__
  from->sanitizer_thread = __tsan_get_current_fiber();
  __tsan_switch_to_fiber(to->sanitizer_thread, __tsan_switch_to_fiber_no_sync);
#endif
  (void)fake_stack;
}

UNSEEN static void arrive(Fibre *fibre, void *fake_stack) {
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_finish_switch_fiber(fake_stack, &fibre->caller->sanitizer_stack,
                                  &fibre->caller->sanitizer_stack_size);
#endif
  (void)fibre, (void)fake_stack;
}

/* makecontext() passes only ints. */
UNSEEN static void begin(unsigned high, unsigned low) {
  Fibre *fibre = (Fibre *)((uintptr_t)high << 32 | low); /* NOLINT(performance-no-int-to-ptr) */
  void (*function)(void *) = fibre->function;
  fibre->function = NULL;
  arrive(fibre, NULL);
  function(fibre->argument);
}

void fibre_create(Fibre *fibre, void (*function)(void *), void *argument) {
  *fibre = (Fibre){.function = function, .argument = argument, .stack = allocate(STACK_SIZE, 1)};
  const uintptr_t address = (uintptr_t)fibre;
  getcontext(&fibre->start);
  fibre->start.uc_stack = (stack_t){.ss_sp = fibre->stack, .ss_size = STACK_SIZE};
  makecontext(&fibre->start, (void (*)(void))begin, 2, (unsigned)(address >> 32),
              (unsigned)address);
  fibre->sanitizer_stack = fibre->stack;
  fibre->sanitizer_stack_size = STACK_SIZE;
#ifdef __SANITIZE_THREAD__
  fibre->sanitizer_thread = __tsan_create_fiber(0);
#endif
}

/* A jump may not be in the function that it leads to. */
__attribute__((noinline, no_sanitize("address", "thread"))) static void resume(Fibre *fibre) {
  if (fibre->function) setcontext(&fibre->start);
  long_jump(fibre->resume);
}

UNSEEN void fibre_switch(Fibre *from, Fibre *to) {
  void *fake_stack = NULL;
  if (set_jump(from->resume)) {
    arrive(from, fake_stack);
    return;
  }
  leave(from, to, &fake_stack);
  resume(to);
}

void fibre_destroy(Fibre *fibre) {
  if (!fibre->stack) return;
#ifdef __SANITIZE_THREAD__
  __tsan_destroy_fiber(fibre->sanitizer_thread);
#endif
  unpoison(fibre->stack, STACK_SIZE);
  free(fibre->stack);
}
