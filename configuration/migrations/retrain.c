/* The step for new weights. An instance with the old shipped ones gets the new. One with a user's
 * own keeps them and its cuts, if they still fit. */
#include "configuration/loader.h"
#include "configuration/migrations/scores.h"
#include "configuration/migrations/steps.h"

#include <stdlib.h>
#include <string.h>

static const Value *file_of(const Value *weights) {
  return weights->kind == VALUE_SCALAR ? weights : value_get(weights, "file");
}

static bool is_users_own(const Migration *m, const Value *file) {
  if (file->sent_files) return json_object_get(file->sent_files, text_of(file)) != NULL;
  char *path = find_constants(text_of(file), m->folder);
  const bool found = path != NULL;
  free(path);
  return found;
}

/* A recorded hash settles it, so a user's copy of the shipped file counts as that file. */
static bool are_shipped(const Migration *m, const Value *weights, double old_hash) {
  if (!weights) return true;
  const Value *hash = value_get(weights, "hash"), *file = file_of(weights);
  double recorded;
  Error left_to_loader;
  if (hash)
    return value_integer(hash, "hash", HASH_RANGE, &recorded, &left_to_loader) &&
           recorded == old_hash;
  return file && strcmp(text_of(file), text_at(m->how, "file")) == 0 && !is_users_own(m, file);
}

static bool change_weights(Migration *m, bool *retrained) {
  double old_hash, same_layout;
  if (!value_integer(value_get(m->how, "hash"), "hash", HASH_RANGE, &old_hash, m->error) ||
      !value_bool(value_get(m->how, "same_layout"), "same_layout", &same_layout, m->error))
    return false;
  const char *property = text_at(m->how, "property");
  for (size_t n = 0; n < m->known->n_items; n++) {
    const Value *node = m->known->items[n];
    if (!is_instance(m, node)) continue;
    const Value *weights = value_get(value_get(node, "properties"), property);
    retrained[n] = are_shipped(m, weights, old_hash);
    if (retrained[n]) {
      take(value_get(node, "properties"), property);
      note(m, node, "%s takes the new shipped numbers, in place of those of %s", property,
           text_at(m->how, "file"));
    } else if (same_layout == 0) {
      return REFUSE(weights, m->error,
                    "%.400s no longer fits %.128s.%s, whose layout has changed: fit it again, or "
                    "remove the property to use the shipped numbers",
                    text_of(file_of(weights)), text_at(node, "name"), property);
    }
  }
  return true;
}

bool retrain(Migration *m) {
  Retraining r = {.m = m, .retrained = allocate(m->known->n_items, sizeof(bool))};
  const bool ok = read_scale(m, &r.scale) && change_weights(m, r.retrained) &&
                  (!r.scale.count || move_cuts(&r));
  free(r.retrained);
  return ok;
}
