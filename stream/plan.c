#include "stream/plan.h"

#include "stream/step.h"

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

/* Returns the end of the list. */
static Port *list_ports(const Node *node, Port *next) {
  for (size_t p = 0; p < node->algorithm->n_parameters && !node->program; p++) {
    const Parameter *parameter = &node->algorithm->parameters[p];
    const uint32_t offset = (uint32_t)parameter->offset;
    if (parameter->kind == PARAMETER_BANKS)
      *next++ = (Port){parameter->kind, (int)parameter->banks, offset, sizeof(RawBanks), parameter};
    else if (parameter->table)
      *next++ = (Port){parameter->kind, node->settings[p].table, offset,
                       (uint32_t)table_struct_size(parameter->table), parameter};
  }
  return next;
}

static void plan_nodes(Plan *plan, const Sequence *sequence) {
  size_t n_parameters = 0;
  for (size_t n = 0; n < sequence->n_nodes; n++)
    n_parameters += sequence->nodes[n].algorithm->n_parameters;
  Port *next = plan->ports = allocate(n_parameters, sizeof *next);
  for (size_t n = 0; n < sequence->n_nodes; n++) {
    const Node *node = &sequence->nodes[n];
    note_reads(plan, node, n);
    plan->nodes[n] =
        (NodePlan){next, list_ports(node, next), is_logic(node), find_starter(plan, sequence, n)};
    next = plan->nodes[n].ports_end;
  }
}

Plan plan_create(const Sequence *sequence, const bool *wanted, const Shape *shapes) {
  Plan plan = {.last_reader = allocate(sequence->n_tables, sizeof(size_t)),
               .wanted = allocate(sequence->n_tables, sizeof(bool)),
               .nodes = allocate(sequence->n_nodes, sizeof(NodePlan))};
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
  free(plan->nodes);
  free(plan->ports);
}
