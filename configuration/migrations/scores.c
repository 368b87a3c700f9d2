/* A cut that compares the score with a number, or with a threshold that has no other use, gets a
 * new value. Any other cut gets the score converted back to the old scale, in its own text. */
#include "configuration/migrations/scores.h"

#include "configuration/migrations/mentions.h"

#include <ctype.h>
#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A longer cut has more operations than the loader takes. */
enum { MAX_CUT_LENGTH = 1 << 16 };

static const Range ANY_NUMBER = {-FLT_MAX, FLT_MAX, NULL};

bool read_scale(const Migration *m, Scale *scale) {
  const Value *pairs = value_get(m->how, "same_rate");
  const bool has_cuts = value_get(m->how, "score") || value_get(m->how, "cuts");
  if (!pairs) return !has_cuts || REFUSE(m->how, m->error, "'same_rate' is missing");
  scale->count = pairs->n_items / 2;
  if (scale->count < 2 || scale->count > MAX_KNOTS)
    return REFUSE(pairs, m->error, "same_rate needs 2 to %d pairs", MAX_KNOTS);
  double *from = scale->old_cuts, *to = scale->new_cuts;
  for (size_t k = 0; k < scale->count; k++) {
    if (!value_float(pairs->items[2 * k], "a cut", ANY_NUMBER, &from[k], m->error) ||
        !value_float(pairs->items[2 * k + 1], "a cut", ANY_NUMBER, &to[k], m->error))
      return false;
    if (k && (from[k] <= from[k - 1] || to[k] <= to[k - 1]))
      return REFUSE(pairs->items[2 * k], m->error, "the old and the new cuts must both rise");
  }
  return true;
}

/* Linear between the knots. Beyond the ends, a cut keeps its distance from the end. */
static FloatText moved(const Scale *scale, double cut) {
  const double *from = scale->old_cuts, *to = scale->new_cuts;
  size_t k = 0;
  while (k + 1 < scale->count && cut >= from[k + 1]) k++;
  const bool inside = cut > from[0] && k + 1 < scale->count;
  const double slope = inside ? (to[k + 1] - to[k]) / (from[k + 1] - from[k]) : 1;
  return float_text(to[k] + slope * (cut - from[k]));
}

/* The inverse of moved(), as an expression: the score, plus a ramp for each change of slope. */
static void write_old_score(Buffer *text, const Scale *scale, const Mention *score) {
  const double *from = scale->old_cuts, *to = scale->new_cuts;
  const int length = (int)(score->end - score->start);
  buffer_printf(text, "(%.*s + %s", length, score->start, float_text(from[0] - to[0]).text);
  for (size_t k = 0; k + 1 < scale->count; k++) {
    const double width = to[k + 1] - to[k], extra_slope = (from[k + 1] - from[k]) / width - 1;
    buffer_printf(text, " + %s * min(max(%.*s - %s, 0), %s)", float_text(extra_slope).text, length,
                  score->start, float_text(to[k]).text, float_text(width).text);
  }
  buffer_printf(text, ")");
}

/* What `copied_to` or `cut_by` has for "TYPE.member": the input that the node gets the score by. */
static const char *source_of(const Migration *m, const char *list, const Value *node,
                             const char *member) {
  char key[2 * sizeof(Name)];
  snprintf(key, sizeof key, "%.128s.%.128s", text_at(node, "type"), member);
  const char *input = text_at(value_get(m->how, list), key);
  return *input ? input_of(node, input) : "";
}

/* Whether the table has the score of the new weights, at first hand or as a copy. */
static bool has_new_score(const Retraining *r, const char *table) {
  const Migration *m = r->m;
  const Name output = name_at(text_at(m->how, "score"));
  for (int link = 0; link < MAX_CHAIN; link++) {
    const size_t place = place_of_maker(m, table);
    if (place == NO_PLACE) return false;
    if (r->retrained[place] && strcmp(output_of(table), output.text) == 0) return true;
    table = source_of(m, "copied_to", m->known->items[place], output_of(table));
  }
  return false;
}

static bool is_new_score(const Retraining *r, const Mention *mention) {
  return strcmp(mention->name.text, output_of(text_at(r->m->how, "score"))) == 0 &&
         has_new_score(r, mention->table);
}

static void move_property(const Retraining *r, const Value *node, const char *name, Value *value) {
  double cut;
  Error left_to_loader;
  if (!value_float(value, name, ANY_NUMBER, &cut, &left_to_loader)) return;
  const FloatText now = moved(&r->scale, cut);
  if (strcmp(now.text, float_text(cut).text) == 0) return;
  note(r->m, node, "%s moves from %s to %s, for the same minimum-bias rate", name, value->text,
       now.text);
  set_text(value, "%s", now.text);
}

/* Where the words are that a score is compared with. */
typedef struct {
  const char *words[2];
  size_t count;
} Limits;

static const char *skip_spaces_back(const char *cut, const char *at) {
  while (at > cut && isspace((unsigned char)at[-1])) at--;
  return at;
}

static bool is_after_between(const char *cut, const char *at) {
  static const char call[] = "between";
  at = skip_spaces_back(cut, at);
  if (at == cut || at[-1] != '(') return false;
  at = skip_spaces_back(cut, at - 1);
  return (size_t)(at - cut) >= strlen(call) && strncmp(at - strlen(call), call, strlen(call)) == 0;
}

/* Those of `score > limit` and the like, or of `between(score, low, high)`; else none. */
static Limits limits_of(const Value *node, const char *cut, const Mention *score) {
  const char *before = skip_spaces_back(cut, score->start), *at = skip_spaces(score->end);
  Limits limits = {.count = is_after_between(cut, score->start) ? 2 : 1};
  if (before > cut && !strchr("(&|,", before[-1])) return (Limits){0};
  for (size_t i = 0; i < limits.count; i++) {
    if (limits.count == 2 ? *at != ',' : *at != '<' && *at != '>') return (Limits){0};
    const char *word = limits.words[i] = skip_spaces(at + 1 + (at[1] == '='));
    const bool is_threshold = value_get(value_get(node, "properties"), name_at(word).text) != NULL;
    if (!is_threshold && !isdigit((unsigned char)*word)) return (Limits){0};
    at = skip_spaces(skip_word(word));
  }
  return !*at || strchr(")&|,", *at) ? limits : (Limits){0};
}

/* Finds the thresholds that the score is compared with. Returns false if moving them and the
 * numbers is not enough, or would change something else. */
static bool find_thresholds(const Retraining *r, const Value *node, Names *thresholds) {
  const Value *cuts = value_get(node, "cuts");
  size_t comparisons = 0, uses = 0;
  Mention mention;
  for (size_t c = 0; c < cuts->n_items; c++)
    for (Scanner s = {.node = node, .at = text_of(cuts->items[c])}; next_mention(&s, &mention);) {
      if (!is_new_score(r, &mention)) continue;
      const Limits limits = limits_of(node, cuts->items[c]->text, &mention);
      if (!limits.count) return false;
      for (size_t i = 0; i < limits.count; i++) {
        if (isdigit((unsigned char)*limits.words[i])) continue;
        names_set(thresholds, name_at(limits.words[i]).text, 0);
        comparisons++;
      }
    }
  for (size_t c = 0; c < cuts->n_items; c++)
    for (Scanner s = {.node = node, .at = text_of(cuts->items[c])}; next_mention(&s, &mention);)
      uses += !*mention.table && names_find(thresholds, mention.name.text) != NO_PLACE;
  return uses == comparisons;
}

static void move_numbers(const Scale *scale, Rewrite *rewrite, Limits limits) {
  for (const char **word = limits.words; word < limits.words + limits.count; word++)
    if (isdigit((unsigned char)**word))
      buffer_printf(replace(rewrite, *word, skip_word(*word)), "%s",
                    moved(scale, (float)strtod(*word, NULL)).text);
}

static bool rewrite_cut(const Retraining *r, const Value *node, Value *cut, bool by_limits) {
  Scanner scanner = {.node = node, .at = text_of(cut)};
  Rewrite rewrite = {.cut = cut, .copied = scanner.at};
  for (Mention score; next_mention(&scanner, &score);) {
    if (!is_new_score(r, &score)) continue;
    if (by_limits)
      move_numbers(&r->scale, &rewrite, limits_of(node, cut->text, &score));
    else
      write_old_score(replace(&rewrite, score.start, score.end), &r->scale, &score);
    if (rewrite.text.size > MAX_CUT_LENGTH) {
      buffer_free(&rewrite.text);
      return REFUSE(cut, r->m->error, "this cut is too long to be moved to the retrained score");
    }
  }
  finish_rewrite(r->m, node, &rewrite);
  return true;
}

static bool move_selection(const Retraining *r, const Value *node) {
  const Value *cuts = value_get(node, "cuts"), *properties = value_get(node, "properties");
  Names thresholds = {0};
  const bool by_limits = find_thresholds(r, node, &thresholds);
  for (size_t i = 0; by_limits && i < length_of(properties, VALUE_MAPPING); i += 2)
    if (names_find(&thresholds, properties->items[i]->text) != NO_PLACE)
      move_property(r, node, properties->items[i]->text, properties->items[i + 1]);
  names_free(&thresholds);
  for (size_t c = 0; c < cuts->n_items; c++) {
    if (!rewrite_cut(r, node, cuts->items[c], by_limits)) return false;
    r->m->rewritten_size += by_limits ? 0 : strlen(text_of(cuts->items[c]));
    if (r->m->rewritten_size > MAX_CONFIGURATION_SIZE)
      return REFUSE(cuts, r->m->error, "too many cuts need the retrained score converted");
  }
  return true;
}

bool move_cuts(const Retraining *r) {
  const Migration *m = r->m;
  for (size_t n = 0; n < m->known->n_items; n++) {
    const Value *node = m->known->items[n], *properties = value_get(node, "properties");
    for (size_t i = 0; i < length_of(properties, VALUE_MAPPING); i += 2) {
      const char *name = properties->items[i]->text;
      if ((r->retrained[n] && has_word(value_get(m->how, "cuts"), name)) ||
          has_new_score(r, source_of(m, "cut_by", node, name)))
        move_property(r, node, name, properties->items[i + 1]);
    }
    if (length_of(value_get(node, "cuts"), VALUE_LIST) && !move_selection(r, node)) return false;
  }
  return true;
}
