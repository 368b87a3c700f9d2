#include "stream/select/stage.h"

#include "stream/select/launch.h"

#include <stdlib.h>

/* A node that reads `table` at the rows of its own `rows`. */
typedef struct {
  const Node *node;
  int table, rows;
} RowSharer;

static bool is_made_since(const Sequence *sequence, int table, size_t node) {
  return table != NO_TABLE && sequence->tables[table].node >= node;
}

static bool can_join(const Sequence *sequence, const Node *node, size_t first_node) {
  if (!node->program || is_made_since(sequence, node->events, first_node)) return false;
  for (size_t p = SELECT_ROWS; p < node->algorithm->n_parameters; p++)
    if (is_made_since(sequence, node->settings[p].table, first_node)) return false;
  return true;
}

static uint16_t read_number(Stage *stage, int table) {
  size_t number = 0;
  while (number < stage->n_reads && stage->reads[number] != table) number++;
  if (number == stage->n_reads) stage->reads[stage->n_reads++] = table;
  return (uint16_t)number;
}

static void note_row_sharer(Stage *stage, RowSharer sharer) {
  const RowSharer *known = (const RowSharer *)stage->row_sharers.data;
  for (size_t s = 0; s < stage->row_sharers.size / sizeof sharer; s++)
    if (known[s].table == sharer.table && known[s].rows == sharer.rows) return;
  buffer_append(&stage->row_sharers, &sharer, sizeof sharer);
}

/* Whether instruction i is a whole cut on a cell of the row itself. */
static bool is_range(const Program *program, size_t i) {
  const Instruction *in = &program->instructions[i];
  return in->operation == OP_READ && in->cells == 1 && in->ends_cut && (i == 0 || in[-1].ends_cut);
}

/* The event list of a selection that the node's rows must be in, or NO_TABLE. */
static int find_earlier_list(const Sequence *sequence, const Node *node) {
  for (size_t i = 0; i < node->program->n_instructions; i++) {
    const Instruction *in = &node->program->instructions[i];
    if (!is_range(node->program, i) || in->low <= 0) continue;
    const int table = node->settings[in->table].table;
    const Node *maker = &sequence->nodes[sequence->tables[table].node];
    if (maker->program && maker->settings[SELECT_CHOSEN].table == table)
      return maker->settings[SELECT_SELECTED].table;
  }
  return NO_TABLE;
}

/* Adds either the node's ranges of floats or its other cuts. Returns the number of instructions. */
static uint32_t add_cuts(Stage *stage, const Node *node, bool ranges, Buffer *instructions) {
  int rows = node->settings[SELECT_ROWS].table;
  for (size_t i = 0; i < node->program->n_instructions; i++) {
    Instruction instruction = node->program->instructions[i];
    if (ranges != (is_range(node->program, i) && instruction.type == CELL_float)) continue;
    const int table = node->settings[instruction.table].table;
    if (instruction.operation == OP_EACH || instruction.operation >= OP_SUM) rows = table;
    stage->is_extended |= is_extended(&instruction);
    if (stack_size_for(&instruction) > stage->stack_size)
      stage->stack_size = stack_size_for(&instruction);
    stage->has_models |= instruction.operation == OP_MODEL;
    if (instruction.operation == OP_READ) note_row_sharer(stage, (RowSharer){node, table, rows});
    instruction.table = read_number(stage, table);
    buffer_append(instructions, &instruction, sizeof instruction);
  }
  return (uint32_t)(instructions->size / sizeof(Instruction));
}

static void add_task(Stage *stage, int scale_mask, Buffer *instructions) {
  const Node *node = &stage->nodes[stage->n_nodes];
  const int rows = node->settings[SELECT_ROWS].table;
  stage->links[stage->n_nodes++] = (SelectionLinks){
      rows,         node->settings[SELECT_CHOSEN].table,      node->settings[SELECT_SELECTED].table,
      node->events, find_earlier_list(stage->sequence, node), scale_mask};
  SelectionTask task = {.first_instruction = (uint32_t)(instructions->size / sizeof(Instruction)),
                        .table = read_number(stage, rows)};
  task.end_of_ranges = add_cuts(stage, node, true, instructions);
  task.end_instruction = add_cuts(stage, node, false, instructions);
  buffer_append(&stage->tasks, &task, sizeof task);
  if (node->events != NO_TABLE) read_number(stage, node->events);
}

/* Returns NULL on failure. */
static void *copy_to_device(Backend *backend, const void *data, size_t size, Error *error) {
  void *copy = backend->allocate(backend, size + 1, error);
  if (copy && size) backend->upload(backend, copy, data, size);
  return copy;
}

bool stage_open(Stage *stage, const Sequence *sequence, size_t first_node, const int *scale_masks,
                Backend *backend, Error *error) {
  *stage = (Stage){.sequence = sequence,
                   .nodes = &sequence->nodes[first_node],
                   .links = allocate(sequence->n_nodes - first_node, sizeof(SelectionLinks)),
                   .reads = allocate(sequence->n_tables, sizeof(int))};
  Buffer instructions = {0};
  while (first_node + stage->n_nodes < sequence->n_nodes &&
         can_join(sequence, &stage->nodes[stage->n_nodes], first_node))
    add_task(stage, scale_masks[first_node + stage->n_nodes], &instructions);
  stage->instructions = copy_to_device(backend, instructions.data, instructions.size, error);
  if (stage->instructions && stage->has_models)
    stage->models = copy_to_device(backend, sequence->model_words,
                                   sequence->n_model_words * sizeof(ModelWord), error);
  const bool ok =
      stage->instructions && backend->wait(backend, error) && (stage->models || !stage->has_models);
  buffer_free(&instructions);
  return ok;
}

void stage_close(Stage *stage, Backend *backend) {
  if (stage->instructions) backend->release(backend, stage->instructions);
  if (stage->models) backend->release(backend, stage->models);
  free(stage->links);
  free(stage->reads);
  buffer_free(&stage->tasks);
  buffer_free(&stage->row_sharers);
  buffer_free(&stage->on_host);
}

void stage_check_rows(const Stage *stage, Step *step, const Table *tables) {
  const RowSharer *sharers = (const RowSharer *)stage->row_sharers.data;
  const TableSlot *slots = stage->sequence->tables;
  for (size_t s = 0; s < stage->row_sharers.size / sizeof *sharers; s++) {
    if (tables[sharers[s].table].rows == tables[sharers[s].rows].rows) continue;
    step->node = sharers[s].node;
    step_fail(step, "%s does not have a row for each row of %s, so it must be read by an index",
              slots[sharers[s].table].name, slots[sharers[s].rows].name);
  }
}

/* In place, since a Table is large and only its start is used. */
static void describe(Table *table, uint32_t *offsets, uint32_t rows, uint8_t *column) {
  table->offsets = table->counts = offsets;
  table->rows = rows;
  table->groups = 1;
  table->columns[0] = column;
}

static const uint8_t *list_of(const Table *tables, int list) {
  return list == NO_TABLE ? NULL : tables[list].columns[0];
}

static void connect_lists(Stage *stage, const uint8_t *scale_masks, size_t n_events,
                          const Table *tables) {
  SelectionTask *tasks = (SelectionTask *)stage->tasks.data;
  for (size_t t = 0; t < stage->n_nodes; t++) {
    const SelectionLinks *links = &stage->links[t];
    tasks[t].events = list_of(tables, links->events);
    tasks[t].earlier = list_of(tables, links->earlier);
    if (links->scale_mask != UNSCALED)
      tasks[t].scaled = scale_masks + (size_t)links->scale_mask * n_events;
  }
}

/* Gives each task its places in the buffer. `chosen` is that of the first. */
static void place_outputs(Stage *stage, const Step *step, const SelectArgs *args, uint8_t *chosen,
                          Table *tables) {
  const uint32_t n_events = step_events(step);
  SelectionTask *tasks = (SelectionTask *)stage->tasks.data;
  for (size_t t = 0; t < stage->n_nodes; t++) {
    const SelectionLinks *links = &stage->links[t];
    const uint32_t rows = tables[links->rows].rows;
    tasks[t].chosen = chosen;
    describe(&tables[links->chosen], args->offsets + t * (n_events + 1), rows, chosen);
    describe(&tables[links->selected], step->event_numbers, n_events, args->passed + t * n_events);
    step->capacities->total_of[links->chosen] = step->capacities->total_of[links->rows];
    chosen += rows;
  }
}

/* The kernel's description of its work goes up in one piece: the tables, then the tasks. */
static void upload_work(Stage *stage, Step *step, const Table *tables, uint8_t *to, size_t size) {
  stage->on_host.size = 0;
  Table *copies = buffer_extend(&stage->on_host, size);
  for (size_t r = 0; r < stage->n_reads; r++)
    memcpy(&copies[r], &tables[stage->reads[r]],
           table_struct_size(stage->sequence->tables[stage->reads[r]].type));
  memcpy(copies + stage->n_reads, stage->tasks.data, stage->tasks.size);
  step->backend->upload(step->backend, to, copies, size);
}

static void download_event_lists(Stage *stage, Step *step, const uint8_t *passed, Table *on_host) {
  const uint32_t n_events = step_events(step);
  const size_t size = stage->n_nodes * n_events;
  stage->on_host.size = 0;
  uint32_t *offsets = buffer_extend(&stage->on_host, (n_events + 1) * sizeof *offsets + size);
  uint8_t *lists = (uint8_t *)(offsets + n_events + 1);
  for (uint32_t e = 0; e <= n_events; e++) offsets[e] = e;
  step->backend->download(step->backend, lists, passed, size);
  for (size_t t = 0; t < stage->n_nodes; t++)
    describe(&on_host[stage->links[t].selected], offsets, n_events, lists + t * n_events);
}

void stage_run(Stage *stage, Step *step, const uint8_t *scale_masks, Table *on_device,
               Table *on_host) {
  if (!step->backend->like_gpu) stage_check_rows(stage, step, on_device);
  const size_t n_tasks = stage->n_nodes, n_events = step_events(step);
  const size_t work_size = stage->n_reads * sizeof(Table) + stage->tasks.size;
  const size_t offsets_size = n_tasks * (n_events + 1) * sizeof(uint32_t);
  size_t outputs_size = offsets_size + n_tasks * n_events;
  for (size_t t = 0; t < n_tasks; t++) outputs_size += on_device[stage->links[t].rows].rows;
  uint8_t *memory = step_take(step, work_size + outputs_size);
  if (!memory) return;

  SelectArgs args = {.instructions = stage->instructions,
                     .models = stage->models,
                     .tables = (const Table *)memory,
                     .tasks = (const SelectionTask *)((const Table *)memory + stage->n_reads),
                     .n_tasks = (uint32_t)n_tasks,
                     .stack_size = stage->stack_size,
                     .offsets = (uint32_t *)(memory + work_size),
                     .passed = memory + work_size + offsets_size};
  connect_lists(stage, scale_masks, n_events, on_device);
  place_outputs(stage, step, &args, args.passed + n_tasks * n_events, on_device);
  upload_work(stage, step, on_device, memory, work_size);
  step_zero(step, args.offsets, outputs_size);
  step->launch.selected = NULL;
  launch_selections(step, &args, stage->is_extended);
  download_event_lists(stage, step, args.passed, on_host);
}
