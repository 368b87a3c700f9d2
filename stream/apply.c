#include "stream/apply.h"

#include "stream/arguments.h"
#include "stream/plugin.h"
#include "stream/step.h"

#include <stdlib.h>

/* The first pool that is tried holds this much, and the inputs several times over. */
enum { LEAST_POOL_SIZE = 16 << 20, POOL_PER_INPUT = 8, MAX_BUFFERS = 64 };

static size_t offsets_size(const TableType *type, uint32_t n_events) {
  return ((size_t)n_events * type->groups + 1) * sizeof(uint32_t);
}

void host_table_open(void *table, const TableType *type, uint32_t n_events, uint32_t rows) {
  Table made = {.rows = rows, .groups = type->groups};
  const size_t columns_at = pool_padded(offsets_size(type, n_events));
  uint8_t *memory = allocate(1, columns_at + table_lay_out(&made, type, NULL));
  made.offsets = made.counts = (uint32_t *)memory;
  table_lay_out(&made, type, memory + columns_at);
  memcpy(table, &made, table_struct_size(type));
}

void host_table_close(void *table) {
  free(as_table(table, NULL).offsets);
  memset(table, 0, offsetof(Table, columns));
}

typedef struct {
  Node node;
  void **tables; /* for each parameter, the caller's table or NULL */
  uint32_t n_events;
  size_t input_size;
  uint32_t input_rows; /* of the largest */
} Application;

static bool bind(Application *application, const Binding *binding, Error *error) {
  const Algorithm *algorithm = application->node.algorithm;
  for (size_t p = 0; p < algorithm->n_parameters; p++) {
    const Parameter *parameter = &algorithm->parameters[p];
    if (parameter->kind == PARAMETER_ROWS || strcmp(parameter->name, binding->name) != 0) continue;
    if (!parameter->table != !binding->type ||
        (binding->type && !same_table_layout(parameter->table, binding->type)))
      return FAIL(error, "%s is of another type", binding->name);
    const float number = (float)binding->number;
    if (!binding->type && parameter->kind != PARAMETER_bool &&
        !(number >= (float)parameter->min && number <= (float)parameter->max))
      return FAIL(error, "%s must be from %g to %g", binding->name, parameter->min, parameter->max);
    application->node.settings[p].number = binding->number;
    application->tables[p] = binding->table;
    if (binding->type && parameter->kind != PARAMETER_OUTPUT) {
      Table input = as_table(binding->table, binding->type);
      if (input.rows > application->input_rows) application->input_rows = input.rows;
      application->input_size += table_lay_out(&input, binding->type, NULL);
    }
    return true;
  }
  return FAIL(error, "it has no parameter %s", binding->name);
}

static bool bind_all(Application *application, const Binding *bindings, Error *error) {
  const Algorithm *algorithm = application->node.algorithm;
  for (size_t p = 0; p < algorithm->n_parameters; p++)
    application->node.settings[p] =
        (Setting){.table = (int)p, .number = algorithm->parameters[p].value};
  for (const Binding *binding = bindings; binding->name; binding++)
    if (!bind(application, binding, error)) return false;
  for (size_t p = 0; p < algorithm->n_parameters; p++) {
    const ParameterKind kind = algorithm->parameters[p].kind;
    const bool is_number =
        kind == PARAMETER_int || kind == PARAMETER_float || kind == PARAMETER_bool;
    if (!is_number && kind != PARAMETER_ROWS && !application->tables[p])
      return FAIL(error, "nothing is given for %s", algorithm->parameters[p].name);
  }
  return true;
}

static void upload_table(Step *step, void *member, const void *given, const TableType *type) {
  Table table = as_table(given, type);
  if (!step->backend->host_memory) {
    table.offsets = step_upload(step, table.offsets, offsets_size(type, step_events(step)));
    table.counts = table.offsets;
    for (uint32_t c = 0; c < type->n_columns; c++)
      table.columns[c] =
          step_upload(step, table.columns[c], (size_t)table.rows * type->columns[c].size);
  }
  memcpy(member, &table, table_struct_size(type));
}

static void download_table(Step *step, void *wanted, const void *member, const TableType *type,
                           int total) {
  Backend *backend = step->backend;
  Table from = as_table(member, type);
  if (backend->like_gpu && total != NO_TOTAL) from.rows = step->capacities->totals[total];
  host_table_open(wanted, type, step_events(step), from.rows);
  const Table to = as_table(wanted, type);
  backend->download(backend, to.offsets, from.offsets, offsets_size(type, step_events(step)));
  for (uint32_t c = 0; c < type->n_columns && from.rows; c++)
    backend->download(backend, to.columns[c], from.columns[c],
                      (size_t)from.rows * type->columns[c].size);
}

/* What a stream gives every step. The events have no ODIN bank. */
static void begin_events(Step *step) {
  const size_t n = (size_t)step_events(step) + 1;
  step->launch.flags = step_take_zeroed(step, n * sizeof(uint32_t));
  step->launch.odin = step_take_zeroed(step, n * sizeof(Odin));
  uint32_t *numbers = allocate(n, sizeof *numbers);
  for (uint32_t e = 0; e < n; e++) numbers[e] = e;
  step->event_numbers = step_upload(step, numbers, n * sizeof *numbers);
  free(numbers);
}

static StepStatus attempt(const Application *application, Step step) {
  const Algorithm *algorithm = application->node.algorithm;
  step.launch.state = step_take_zeroed(&step, sizeof(DeviceState));
  step.capacities->on_device =
      step_take_zeroed(&step, step.capacities->n_counted * sizeof(uint32_t));
  begin_events(&step);
  for (size_t p = 0; p < algorithm->n_parameters; p++) {
    const Parameter *parameter = &algorithm->parameters[p];
    uint8_t *member = step.args + parameter->offset;
    if (parameter->kind == PARAMETER_OUTPUT)
      memset(member, 0, table_struct_size(parameter->table));
    else if (parameter->table)
      upload_table(&step, member, application->tables[p], parameter->table);
  }
  if (step.status == STEP_OK) algorithm->run(&step, step.args);
  step_wait(&step);
  for (size_t p = 0; p < algorithm->n_parameters && step.status == STEP_OK; p++) {
    const Parameter *parameter = &algorithm->parameters[p];
    if (parameter->kind == PARAMETER_OUTPUT)
      download_table(&step, application->tables[p], step.args + parameter->offset, parameter->table,
                     step.capacities->total_of[p]);
  }
  step_wait(&step);
  return step.status;
}

/* No table is expected to have more rows than the largest input. */
static Capacities first_capacities(const Application *application) {
  Capacities capacities = capacities_create(application->node.algorithm->n_parameters);
  double *per_event = allocate(capacities.n_counted, sizeof *per_event);
  for (size_t i = 0; i < capacities.n_counted; i++)
    per_event[i] = (double)application->input_rows / application->n_events;
  capacities_expect(&capacities, per_event, application->n_events);
  free(per_event);
  return capacities;
}

static bool run(Application *application, Backend *backend, Error *error) {
  const Sequence sequence = {.nodes = &application->node, .n_nodes = 1};
  Arguments arguments;
  Capacities capacities = first_capacities(application);
  const Ports ports = ports_create(&application->node);
  StepStatus status =
      arguments_open(&arguments, &sequence, backend, error) ? STEP_POOL_FULL : STEP_FAILED;
  size_t size = LEAST_POOL_SIZE + POOL_PER_INPUT * application->input_size;
  while (status != STEP_OK && status != STEP_FAILED) {
    Pool pool;
    const Step step = {.backend = backend,
                       .pool = &pool,
                       .launch = {.n_events = application->n_events},
                       .node = &application->node,
                       .args = arguments.of_node[0],
                       .ports = ports,
                       .error = error,
                       .capacities = &capacities};
    status = pool_open(&pool, backend, size, MAX_BUFFERS, error) ? attempt(application, step)
                                                                 : STEP_FAILED;
    pool_close(&pool, backend);
    if (lacks_memory(status)) size *= 2;
  }
  ports_free(ports);
  capacities_free(&capacities);
  arguments_close(&arguments, backend);
  return status == STEP_OK;
}

bool apply_algorithm(Backend *backend, const char *name, const Binding *bindings, uint32_t n_events,
                     Error *error) {
  const Algorithm *algorithm = require_algorithm(name, error);
  if (!algorithm) return false;
  Application application = {
      .node = {.name = copy_string(name),
               .algorithm = algorithm,
               .settings = allocate(algorithm->n_parameters, sizeof(Setting))},
      .tables = allocate(algorithm->n_parameters, sizeof(void *)),
      .n_events = n_events};
  const bool ok =
      (bind_all(&application, bindings, error) || FAIL_IN(error, "algorithm %s", name)) &&
      run(&application, backend, error);
  free(application.node.name);
  free(application.node.settings);
  free(application.tables);
  return ok;
}
