#include "main/output/dump/dump.h"

#include "base/files.h"
#include "base/suggest.h"

#include <inttypes.h>

/* The files are numbered: those of the objects, the decisions, then those of --dump-table. */
enum { DECISIONS = OBJECT_FILES, FIRST_TABLE };

bool dump_plan_open(DumpPlan *plan, const Sequence *sequence, const char *folder, const char *rows,
                    Texts tables, Error *error) {
  *plan = (DumpPlan){sequence,     folder,
                     rows,         allocate(tables.count, sizeof(int)),
                     tables.count, folder ? FIRST_TABLE + tables.count : rows != NULL};
  if (folder && rows) return FAIL(error, "give --dump or --dump-rows, not both");
  if (tables.count && !plan->n_files) return FAIL(error, "--dump-table needs --dump DIR");
  for (size_t i = 0; i < tables.count; i++) {
    Suggestion nearest = {.wrong = tables.items[i]};
    size_t t = 0;
    for (; t < sequence->n_tables && strcmp(sequence->tables[t].name, tables.items[i]) != 0; t++)
      suggest(&nearest, sequence->tables[t].name);
    if (t == sequence->n_tables)
      return FAIL(error, "the sequence has no table '%s'%s", tables.items[i],
                  did_you_mean(&nearest));
    plan->tables[i] = (int)t;
  }
  return true;
}

void dump_event(const DumpPlan *plan, Buffer *texts, const Results *results, uint32_t event,
                Batch *batch, uint32_t position) {
  if (plan->rows) dump_rows(plan, texts, results, event, batch, position);
  if (!plan->folder) return;
  const uint64_t number = results->odin[event].event_number;
  for (int f = 0; f < OBJECT_FILES; f++) {
    const EventView view = shown_view(results, event, object_files[f].type);
    for (uint32_t row = 0; row < view_rows(view); row++) {
      buffer_printf(&texts[f], "%" PRIu64 ",", number);
      object_files[f].print_row(&texts[f], view, row);
      buffer_append(&texts[f], "\n", 1);
    }
  }
  for (size_t l = 0; l < plan->sequence->n_lines; l++) {
    if (!results->decisions[event].candidates[l]) continue;
    buffer_printf(&texts[DECISIONS], "%" PRIu64 ",", number);
    print_csv_text(&texts[DECISIONS], plan->sequence->lines[l].name);
    buffer_append(&texts[DECISIONS], "\n", 1);
  }
  for (size_t f = FIRST_TABLE; f < plan->n_files; f++) {
    const int table = plan->tables[f - FIRST_TABLE];
    print_table_rows(&texts[f], plan->sequence->tables[table].type, &results->tables[table], event,
                     number);
  }
}

static OutputFile *start_file(const DumpPlan *plan, Outputs *outputs, size_t f, Error *error) {
  Buffer path = {0}, header = {0};
  if (plan->rows) {
    buffer_printf(&path, "%s", plan->rows);
    print_rows_header(&header, plan);
  } else if (f < OBJECT_FILES) {
    buffer_printf(&path, "%s/%s", plan->folder, object_files[f].name);
    buffer_printf(&header, "event,%s\n", object_files[f].columns);
  } else if (f == DECISIONS) {
    buffer_printf(&path, "%s/decisions.csv", plan->folder);
    buffer_printf(&header, "event,line\n");
  } else {
    const TableSlot *table = &plan->sequence->tables[plan->tables[f - FIRST_TABLE]];
    buffer_printf(&path, "%s/%s.csv", plan->folder, table->name);
    print_table_columns(&header, table->type);
  }
  OutputFile *file = outputs_add(outputs, (const char *)path.data, error);
  const bool started = file && output_file_write(file, header.data, header.size, error);
  buffer_free(&path);
  buffer_free(&header);
  return started ? file : NULL;
}

bool dump_files_open(const DumpPlan *plan, Outputs *outputs, OutputFile **files, Error *error) {
  bool ok = !plan->folder || make_folders(plan->folder, error);
  for (size_t f = 0; ok && f < plan->n_files; f++)
    ok = (files[f] = start_file(plan, outputs, f, error)) != NULL;
  return ok;
}
