#include "stream/specialise/specialise.h"

#include "stream/specialise/compiler.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  const Kernel *built;
  const Node *node; /* NULL for a kernel of the stream, which serves every node */
  Kernel kernel;
  void *library;
} Replacement;

/* Replacement i is made from unit i. Units that are alike share their product. */
struct Specialised {
  Replacement *replacements;
  Unit *units;
  size_t count;
};

bool can_specialise(const Backend *backend, Error *reason) {
  Compiler compiler;
  return compiler_find(&compiler, backend, reason);
}

/* A list of assignments. Floats are written in hexadecimal, which is exact. */
static void define_properties(Buffer *definitions, const Node *node) {
  buffer_printf(definitions, " -DROSSI_SPECIALISE -DROSSI_PROPERTIES=");
  for (size_t p = 0; p < node->algorithm->n_parameters; p++) {
    const Parameter *parameter = &node->algorithm->parameters[p];
    const double number = node->settings[p].number;
    if (parameter->kind == PARAMETER_float)
      buffer_printf(definitions, ";own.%s=%af", parameter->name, (double)(float)number);
    else if (parameter->kind == PARAMETER_int || parameter->kind == PARAMETER_bool)
      buffer_printf(definitions, ";own.%s=%d", parameter->name, (int)number);
  }
}

static void add(Specialised *specialised, const Kernel *built, const Node *node, int percent) {
  Replacement *replacement = &specialised->replacements[specialised->count];
  Unit *unit = &specialised->units[specialised->count++];
  *replacement = (Replacement){built, node, *built, NULL};
  replacement->kernel.threads = SCALED_THREADS(built->threads, (uint32_t)percent);
  unit->source = built->source;
  buffer_printf(&unit->definitions, "-DROSSI_BLOCK_PERCENT=%d", percent);
  if (node) define_properties(&unit->definitions, node);
}

static Specialised *plan(const Sequence *sequence, const int *block_percent) {
  size_t n_kernels;
  const Kernel *const *kernels = all_kernels(&n_kernels);
  const size_t most = n_kernels * (sequence->n_nodes + 1);
  Specialised *specialised = allocate(1, sizeof *specialised);
  specialised->replacements = allocate(most, sizeof(Replacement));
  specialised->units = allocate(most, sizeof(Unit));
  for (const Kernel *const *kernel = kernels; kernel < kernels + n_kernels; kernel++) {
    if (!*(*kernel)->source) continue;
    if (!(*kernel)->algorithm) add(specialised, *kernel, NULL, 100);
    for (size_t n = 0; n < sequence->n_nodes && (*kernel)->algorithm; n++)
      if (strcmp(sequence->nodes[n].algorithm->name, (*kernel)->algorithm) == 0)
        add(specialised, *kernel, &sequence->nodes[n], block_percent[n] ? block_percent[n] : 100);
  }
  return specialised;
}

static bool load(Replacement *replacement, const char *product, const Compiler *compiler,
                 KernelBuild build, Error *error) {
  replacement->kernel.module = product;
  if (!compiler->build) return true; /* a GPU loads it at its first launch */
  char symbol[256];
  snprintf(symbol, sizeof symbol, "%s_%s", replacement->kernel.name, compiler->build);
  replacement->library = dlopen(product, RTLD_NOW | RTLD_LOCAL);
  void *entry = replacement->library ? dlsym(replacement->library, symbol) : NULL;
  memcpy(&replacement->kernel.entries[build], &entry, sizeof entry);
  return entry || FAIL(error, "%s; remove that file from the cache", dlerror());
}

Specialised *specialise_kernels(const Sequence *sequence, const Backend *backend,
                                const int *block_percent, Error *error) {
  Specialised *specialised = plan(sequence, block_percent);
  Compiler compiler;
  bool ok = compiler_find(&compiler, backend, error) &&
            compile_all(&compiler, specialised->units, specialised->count, error);
  for (size_t i = 0; i < specialised->count && ok; i++)
    ok = load(&specialised->replacements[i], specialised->units[i].product, &compiler,
              backend->build, error);
  if (ok) return specialised;
  error_prefix(error, "--specialise");
  specialised_free(specialised);
  return NULL;
}

const Kernel *specialised_kernel(const Specialised *specialised, const Node *node,
                                 const Kernel *built) {
  for (size_t i = 0; i < specialised->count; i++) {
    const Replacement *replacement = &specialised->replacements[i];
    if (replacement->built == built && (!replacement->node || replacement->node == node))
      return &replacement->kernel;
  }
  return built;
}

void specialised_free(Specialised *specialised) {
  if (!specialised) return;
  for (size_t i = 0; i < specialised->count; i++) {
    if (specialised->replacements[i].library) dlclose(specialised->replacements[i].library);
    buffer_free(&specialised->units[i].definitions);
    free(specialised->units[i].product);
  }
  free(specialised->replacements);
  free(specialised->units);
  free(specialised);
}
