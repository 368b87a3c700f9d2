#include "configuration/rows/declarations.h"

#include "configuration/loader.h"

bool is_same_type(const TableType *one, const TableType *other) {
  return strcmp(one->name, other->name) == 0;
}

/* `text` is "table" or "table.column". */
static bool read_operand(const Algorithm *algorithm, const char *text, Operand *operand) {
  const size_t length = strcspn(text, ".");
  for (size_t p = 0; p < algorithm->n_parameters; p++) {
    const Parameter *table = &algorithm->parameters[p];
    if (!table->table || strncmp(table->name, text, length) != 0 || table->name[length]) continue;
    *operand =
        (Operand){p, text[length] ? find_column(table->table, text + length + 1) : WHOLE_TABLE};
    return !text[length] || operand->column >= 0;
  }
  return false;
}

static bool check_declaration(const Algorithm *algorithm, const Parameter *declaration,
                              Error *error) {
  Operand left, right;
  if (!read_operand(algorithm, declaration->name, &left))
    return FAIL(error, "it has no table or column '%s'", declaration->name);
  if (!declaration->text) return true;
  if (!read_operand(algorithm, declaration->text, &right))
    return FAIL(error, "it has no table or column '%s'", declaration->text);
  if (is_input(&algorithm->parameters[right.parameter])) return true;
  if (is_input(&algorithm->parameters[left.parameter]))
    return FAIL(error, "the input '%s' cannot depend on an output", declaration->name);
  return right.column == WHOLE_TABLE ||
         FAIL(error, "'%s' is a column of an output: name the table that it numbers",
              declaration->text);
}

bool check_declarations(const Algorithm *algorithm, Error *error) {
  for (size_t p = 0; p < algorithm->n_parameters; p++)
    if (algorithm->parameters[p].kind == PARAMETER_ROWS &&
        !check_declaration(algorithm, &algorithm->parameters[p], error))
      return FAIL_IN(error, "in what its signature says of rows");
  return true;
}

static bool is_about(const Algorithm *algorithm, const Parameter *declaration, Operand subject) {
  Operand left;
  return declaration->kind == PARAMETER_ROWS && read_operand(algorithm, declaration->name, &left) &&
         left.parameter == subject.parameter && left.column == subject.column;
}

const Parameter *declaration_of(const Algorithm *algorithm, Operand subject) {
  for (size_t p = 0; p < algorithm->n_parameters; p++)
    if (is_about(algorithm, &algorithm->parameters[p], subject)) return &algorithm->parameters[p];
  return NULL;
}

const Parameter *node_declaration(const Node *node, Operand subject) {
  const Algorithm *algorithm = node->algorithm;
  for (size_t p = 0; p < algorithm->n_parameters; p++) {
    const Parameter *declaration = &algorithm->parameters[p];
    if (is_about(algorithm, declaration, subject) && declaration->text &&
        node->settings[right_side(algorithm, declaration).parameter].table != NO_TABLE)
      return declaration;
  }
  return declaration_of(algorithm, subject);
}

Operand right_side(const Algorithm *algorithm, const Parameter *declaration) {
  Operand right = {0};
  read_operand(algorithm, declaration->text, &right);
  return right;
}

int table_of(const Sequence *sequence, const Node *node, Operand operand) {
  const int table = node->settings[operand.parameter].table;
  if (table == NO_TABLE || operand.column == WHOLE_TABLE) return table;
  return sequence->tables[table].numbered[operand.column];
}

static bool declares_numbers(const Algorithm *algorithm, Operand column, const TableType *target) {
  const Parameter *declaration = declaration_of(algorithm, column);
  Operand right;
  if (!declaration || !declaration->text || !read_operand(algorithm, declaration->text, &right))
    return false;
  return !target || (right.column == WHOLE_TABLE &&
                     is_same_type(algorithm->parameters[right.parameter].table, target));
}

bool may_number(const TableType *type, int column, const TableType *target) {
  size_t count;
  const Algorithm *const *algorithms = all_algorithms(&count);
  for (size_t a = 0; a < count; a++)
    for (size_t p = 0; p < algorithms[a]->n_parameters; p++) {
      const Parameter *output = &algorithms[a]->parameters[p];
      if (output->kind == PARAMETER_OUTPUT && is_same_type(output->table, type) &&
          declares_numbers(algorithms[a], (Operand){p, column}, target))
        return true;
    }
  return false;
}
