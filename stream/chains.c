/* Launches with a block for each event, alone or in a chain. A CPU holds them back until the next
 * call, and may then take the events through them one at a time. */
#include "stream/step.h"

static bool can_hold(const Step *step, const void *args, size_t size) {
  return !step->backend->like_gpu && args == step->args && size <= MAX_HELD_ARGS_SIZE;
}

static void hold(Step *step, const ChainLink *links, int n_links, void *memory) {
  HeldLaunch *held = &step->held;
  memcpy(held->chain.links, links, (size_t)n_links * sizeof *links);
  held->chain.n_links = n_links;
  held->memory = memory;
  held->output = step->unwritten;
  step->unwritten = NULL;
  memcpy(held->args, step->args, step->node->algorithm->args_size);
}

void step_launch(Step *step, const Kernel *kernel, void *args, size_t size) {
  step_flush(step);
  if (step->status != STEP_OK) return;
  const ChainLink link = {kernel, 0};
  if (step->unwritten && can_hold(step, args, size))
    hold(step, &link, 1, NULL);
  else
    step_launch_now(step, link, args, size, 0);
}

void chain_add_link(KernelChain *chain, const Kernel *kernel, uint32_t half_bits) {
  if (chain->n_links < MAX_CHAIN_LINKS)
    chain->links[chain->n_links] = (ChainLink){kernel, half_bits};
  chain->n_links++;
}

/* On a CPU. */
static uint32_t most_rows_of_an_event(const Step *step, const Table *table) {
  uint32_t most = 0;
  for (size_t e = 0; e < step_events(step); e++) {
    const uint32_t rows =
        table->offsets[(e + 1) * table->groups] - table->offsets[e * table->groups];
    most = rows > most ? rows : most;
  }
  return most;
}

void launch_chain(Step *step, const KernelChain *chain, ChainMemory *memory, const void *basis) {
  step_flush(step);
  if (chain->n_links > MAX_CHAIN_LINKS)
    step_fail(step, "a chain can have %d kernels at most", MAX_CHAIN_LINKS);
  if (step->status != STEP_OK || !chain->n_links) return;
  const Table table = as_table(basis, NULL);
  const size_t args_size = step->node->algorithm->args_size;
  *memory = (ChainMemory){.offsets = table.offsets, .groups = table.groups};
  if (can_hold(step, step->args, args_size)) {
    memory->bytes = step_take(step, chain->per_event + (size_t)chain->per_row *
                                                           most_rows_of_an_event(step, &table));
    if (memory->bytes) hold(step, chain->links, chain->n_links, memory->bytes);
    return;
  }
  memory->per_row = chain->per_row;
  memory->per_event = chain->per_event + CHAIN_ALIGNMENT;
  memory->bytes = step_take(step, (size_t)memory->per_event * step_events(step) +
                                      (size_t)memory->per_row * table.rows);
  for (int l = 0; l < chain->n_links; l++)
    step_launch_now(step, chain->links[l], step->args, args_size, 0);
  pool_give(step->pool, memory->bytes);
}

/* Returns the number of links. They are no longer held, so launching them flushes nothing. */
static int release_links(Step *step) {
  const int n_links = step->held.chain.n_links;
  step->held.chain.n_links = 0;
  return n_links;
}

static void launch_for_events(Step *step, int n_links, uint32_t first, uint32_t end) {
  const uint32_t n_events = step_events(step);
  step->launch.first_event = first;
  step->launch.n_events = end;
  for (int l = 0; l < n_links; l++)
    step_launch_now(step, step->held.chain.links[l], step->held.args,
                    step->node->algorithm->args_size, 0);
  step->launch.first_event = 0;
  step->launch.n_events = n_events;
}

void step_launch_held(Step *step) {
  const int n_links = release_links(step);
  const uint32_t n_events = step_events(step), at_once = step->held.memory ? 1 : n_events;
  for (uint32_t event = 0; event < n_events; event += at_once)
    launch_for_events(step, n_links, event, event + at_once);
  pool_give(step->pool, step->held.memory);
}

/* The kernels see the table's own offsets, in columns that start earlier by the rows that the
 * events before have left unused. */
bool step_launch_packed(Step *step, const void *output, const TableType *type, Table *tight) {
  if (!step->held.chain.n_links || step->held.output != output) return false;
  const int n_links = release_links(step);
  const Table loose = as_table(output, type);
  Table shifted = loose;
  uint8_t *in_args = step->held.args + ((const uint8_t *)output - step->args);
  const uint32_t n_events = step_events(step);
  uint32_t rows = 0;
  for (uint32_t event = 0; event < n_events && !step->launch.state->failed_serial; event++) {
    const size_t first = (size_t)event * loose.groups, unused = loose.offsets[first] - rows;
    for (uint32_t c = 0; c < type->n_columns; c++)
      shifted.columns[c] = loose.columns[c] - unused * type->columns[c].size;
    memcpy(in_args, &shifted, table_struct_size(type));
    launch_for_events(step, n_links, event, event + 1);
    for (size_t group = first; group < first + loose.groups; group++) {
      tight->offsets[group] = rows;
      rows += loose.counts[group];
    }
  }
  tight->rows = tight->offsets[(size_t)n_events * loose.groups] = rows;
  pool_give(step->pool, step->held.memory);
  return true;
}
