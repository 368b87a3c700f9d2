/* The tables that --dump and --validate show, where a sequence has several of a type. */
#include "configuration/loader.h"

bool read_shown(const Draft *draft, const Value *list, Error *error) {
  if (!list) return true;
  if (!value_expect(list, VALUE_LIST, SHOW_KEY, error)) return false;
  TableSlot *tables = draft->sequence->tables;
  for (size_t i = 0; i < list->n_items; i++) {
    int table;
    if (!read_table(draft, list->items[i], NULL, SHOW_KEY, &table, error)) return false;
    const int other = sequence_shown(draft->sequence, tables[table].type->name);
    if (other != table && tables[other].shown)
      return REFUSE(list->items[i], error, "only one table of a type is shown, and %s is already",
                    tables[other].name);
    tables[table].shown = true;
  }
  return true;
}
