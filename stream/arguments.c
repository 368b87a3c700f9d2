#include "stream/arguments.h"

#include <stdlib.h>

/* Constants where kernels can reach them. A copy on a GPU is added to `owned`. */
static const void *to_device(Backend *backend, const void *data, size_t size, Buffer *owned,
                             Error *error) {
  if (backend->host_memory) return data;
  void *copy = backend_copy(backend, data, size, error);
  if (copy) buffer_append(owned, &copy, sizeof copy);
  return copy;
}

#define SET(member, Type, value) memcpy(member, &(Type){value}, sizeof(Type))

static bool set_property(Arguments *arguments, uint8_t *member, const Parameter *parameter,
                         const Setting *setting, Backend *backend, Error *error) {
  switch (parameter->kind) {
  case PARAMETER_int: SET(member, int, (int)setting->number); break;
  case PARAMETER_float: SET(member, float, (float)setting->number); break;
  case PARAMETER_bool: SET(member, bool, setting->number != 0); break;
  case PARAMETER_TEXT: SET(member, const char *, setting->text); break;
  case PARAMETER_CONSTANTS: {
    const size_t size = parameter->n_constants * sizeof(float);
    const void *numbers =
        to_device(backend, setting->constants, size, &arguments->constants, error);
    SET(member, const void *, numbers);
    return numbers != NULL;
  }
  default: break;
  }
  return true;
}

bool arguments_open(Arguments *arguments, const Sequence *sequence, Backend *backend,
                    Error *error) {
  *arguments = (Arguments){.of_node = allocate(sequence->n_nodes, sizeof(uint8_t *)),
                           .n_nodes = sequence->n_nodes};
  for (size_t n = 0; n < sequence->n_nodes; n++) {
    const Node *node = &sequence->nodes[n];
    if (node->program) continue;
    arguments->of_node[n] = allocate(1, node->algorithm->args_size);
    for (size_t p = 0; p < node->algorithm->n_parameters; p++) {
      const Parameter *parameter = &node->algorithm->parameters[p];
      uint8_t *member = arguments->of_node[n] + parameter->offset;
      if (!set_property(arguments, member, parameter, &node->settings[p], backend, error))
        return false;
      if (parameter->kind == PARAMETER_CONSTANTS && parameter->copy_offset)
        memcpy(arguments->of_node[n] + parameter->copy_offset, node->settings[p].constants,
               parameter->n_constants * sizeof(float));
    }
  }
  return true;
}

static void point_at_condition(const Arguments *arguments, const Sequence *sequence,
                               const Condition *condition, const void *table) {
  for (size_t n = 0; n < sequence->n_nodes; n++) {
    const Algorithm *algorithm = sequence->nodes[n].algorithm;
    for (size_t p = 0; p < algorithm->n_parameters; p++) {
      const Parameter *parameter = &algorithm->parameters[p];
      if (parameter->kind != PARAMETER_CONDITION || strcmp(parameter->text, condition->type) != 0)
        continue;
      SET(arguments->of_node[n] + parameter->offset, const void *, table);
      if (parameter->copy_offset)
        memcpy(arguments->of_node[n] + parameter->copy_offset, condition->data,
               parameter->condition_size);
    }
  }
}

void arguments_set_conditions(const Arguments *arguments, const Sequence *sequence,
                              const ConditionSet *conditions, void *const *on_device) {
  for (size_t c = 0; c < conditions->count; c++)
    point_at_condition(arguments, sequence, &conditions->tables[c], on_device[c]);
}

void arguments_close(Arguments *arguments, Backend *backend) {
  for (size_t i = 0; i < arguments->constants.size / sizeof(void *); i++)
    backend->release(backend, ((void **)arguments->constants.data)[i]);
  buffer_free(&arguments->constants);
  for (size_t n = 0; n < arguments->n_nodes; n++) free(arguments->of_node[n]);
  free(arguments->of_node);
}
