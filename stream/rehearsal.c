#include "stream/rehearsal.h"

#include "stream/arguments.h"
#include "stream/step.h"

#include <stdlib.h>

/* Enough of them to stand in for any one of the algorithm's conditions or constants. */
static void *allocate_zeros(const Algorithm *algorithm) {
  size_t size = 0;
  for (size_t p = 0; p < algorithm->n_parameters; p++) {
    const Parameter *parameter = &algorithm->parameters[p];
    size += parameter->condition_size + parameter->n_constants * sizeof(float);
  }
  return allocate(1, size + 1);
}

static Setting *fill_settings(const Algorithm *algorithm, const Setting *given, void *zeros) {
  Setting *settings = allocate(algorithm->n_parameters, sizeof *settings);
  for (size_t p = 0; p < algorithm->n_parameters; p++) {
    const Parameter *parameter = &algorithm->parameters[p];
    settings[p] =
        given ? given[p] : (Setting){NO_TABLE, parameter->value, (char *)parameter->text, zeros};
  }
  return settings;
}

static void run_failed_step(Step step, const void *zeros) {
  const Algorithm *algorithm = step.node->algorithm;
  for (size_t p = 0; p < algorithm->n_parameters; p++)
    if (algorithm->parameters[p].kind == PARAMETER_CONDITION)
      memcpy(step.args + algorithm->parameters[p].offset, &zeros, sizeof zeros);
  step.status = STEP_FAILED;
  step.ports = ports_create(step.node);
  algorithm->run(&step, step.args);
  ports_free(step.ports);
}

int *rehearse(const Algorithm *algorithm, const Setting *settings) {
  int *bases = allocate(algorithm->n_parameters, sizeof *bases);
  for (size_t p = 0; p < algorithm->n_parameters; p++) bases[p] = NO_TABLE;
  void *zeros = allocate_zeros(algorithm);
  Node node = {.algorithm = algorithm, .settings = fill_settings(algorithm, settings, zeros)};
  Backend host = {.host_memory = true}; /* with which opening the arguments cannot fail */
  Arguments arguments;
  Error unused;
  arguments_open(&arguments, &(Sequence){.nodes = &node, .n_nodes = 1}, &host, &unused);
  run_failed_step(
      (Step){.backend = &host, .node = &node, .args = arguments.of_node[0], .bases = bases}, zeros);
  arguments_close(&arguments, &host);
  free(node.settings);
  free(zeros);
  return bases;
}
