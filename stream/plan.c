#include "stream/plan.h"

#include <stdlib.h>

/* Events are decided and candidates fetched after the last node, so their tables last till then. */
static void keep_candidates(Plan *plan, const Line *line, const Shape *shapes) {
  if (!shapes || line->chosen == NO_TABLE) return;
  const Shape *shape = &shapes[line->candidates];
  if (shape->width) plan->last_reader[line->chosen] = SIZE_MAX;
  for (size_t f = OWN_ROW + 1; f < shape_size(shape); f++)
    plan->last_reader[shape_field(shape, f)->table] = SIZE_MAX;
}

static void note_reads(Plan *plan, const Node *node, size_t n) {
  if (node->events != NO_TABLE) plan->last_reader[node->events] = n;
  for (size_t p = 0; p < node->algorithm->n_parameters; p++) {
    const Parameter *parameter = &node->algorithm->parameters[p];
    if (parameter->kind == PARAMETER_BANKS) plan->last_bank_reader[parameter->banks] = n;
    if (parameter->table && node->settings[p].table != NO_TABLE)
      plan->last_reader[node->settings[p].table] = n;
  }
}

static bool is_logic(const Node *node) {
  static const char *const names[] = {"events_and", "events_or", "events_not"};
  for (size_t i = 0; i < COUNT_OF(names); i++)
    if (strcmp(node->algorithm->name, names[i]) == 0) return true;
  return false;
}

static size_t find_starter(const Plan *plan, const Sequence *sequence, size_t n) {
  const Node *node = &sequence->nodes[n];
  if (!is_logic(node) || node->events != NO_TABLE) return n;
  size_t first = 0;
  for (size_t p = 0; p < node->algorithm->n_parameters; p++) {
    if (node->algorithm->parameters[p].kind != PARAMETER_INPUT) continue;
    const size_t ready = plan->nodes[sequence->tables[node->settings[p].table].node].starter;
    if (ready > first) first = ready;
  }
  while (first < n && !(plan->nodes[first].is_logic && plan->nodes[first].starter == first))
    first++;
  return first;
}

static void plan_nodes(Plan *plan, const Sequence *sequence) {
  for (size_t n = 0; n < sequence->n_nodes; n++) {
    const Node *node = &sequence->nodes[n];
    note_reads(plan, node, n);
    plan->nodes[n] =
        (NodePlan){ports_create(node), is_logic(node), find_starter(plan, sequence, n)};
  }
}

Plan plan_create(const Sequence *sequence, const bool *wanted, const Shape *shapes) {
  Plan plan = {.last_reader = allocate(sequence->n_tables, sizeof(size_t)),
               .wanted = allocate(sequence->n_tables, sizeof(bool)),
               .nodes = allocate(sequence->n_nodes, sizeof(NodePlan)),
               .n_nodes = sequence->n_nodes};
  plan_nodes(&plan, sequence);
  for (size_t t = 0; t < sequence->n_tables; t++) /* a stage's outputs share one buffer */
    if (sequence->nodes[sequence->tables[t].node].program) plan.last_reader[t] = SIZE_MAX;
  for (size_t t = 0; t < sequence->n_tables; t++) plan.wanted[t] = wanted && wanted[t];
  for (size_t l = 0; l < sequence->n_lines; l++) {
    const Line *line = &sequence->lines[l];
    if (line->decision != NO_TABLE) plan.last_reader[line->decision] = SIZE_MAX;
    keep_candidates(&plan, line, shapes);
  }
  return plan;
}

void plan_free(Plan *plan) {
  free(plan->last_reader);
  free(plan->wanted);
  for (size_t n = 0; n < plan->n_nodes; n++) ports_free(plan->nodes[n].ports);
  free(plan->nodes);
}
