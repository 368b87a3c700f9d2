#include "host/sim/faults.h"

#include "base/suggest.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A little of everything: too little for an alarm, or to change the rate much. */
#define USUAL_FILL_NAME "usual_fill"
static const char *const USUAL_FILL[] = {
    "dead:velo,count=20000",
    "dead:ut,count=1000",
    "dead:scifi,count=1000",
    "dead:ecal,count=6",
    "dead:muon,count=30",
    "hot:velo,count=20,occupancy=0.5",
    "hot:ut,count=20,occupancy=0.5",
    "hot:scifi,count=20,occupancy=0.5",
    "hot:ecal,count=2,adc=20",
    "hot:muon,count=2,occupancy=0.5",
    "silent:velo,count=1",
    "silent:ut,count=1",
    "silent:scifi,count=1",
    "noisy:velo,count=1,share=0.01",
    "noisy:ut,count=1,share=0.01",
    "error:velo,count=1,share=0.01",
    "error:ut,count=1,share=0.01",
    "error:scifi,count=1,share=0.01",
    "error:ecal,count=1,share=0.001",
    "error:muon,count=1,share=0.001",
    "stray:scifi,count=1,share=0.02",
    "move:velo_half,id=1,x=0.004,y=-0.002",
    "move:velo_module,spread=0.002",
    "move:scifi_half_layer,spread=0.03",
    "move:beam,x=0.03,y=-0.02,z=5",
    "crossing_angle,x=290",
};

static const char *const PART_NAMES[FAULT_PARTS] = {
    "velo",          "ut",  "scifi", "ecal", "muon", "velo_half", "velo_module", "scifi_half_layer",
    "scifi_quarter", "beam"};

#define DETECTORS ((1U << PART_VELO_HALF) - 1)
#define VELO_PARTS (1U << PART_VELO_HALF | 1U << PART_VELO_MODULE)
#define MOVING_PARTS ((1U << FAULT_PARTS) - 1 - DETECTORS)

static const struct {
  const char *name;
  uint32_t parts; /* a bit for each FaultPart that it takes */
} KINDS[FAULT_KINDS] = {
    {"dead", DETECTORS},    {"hot", DETECTORS},    {"silent", DETECTORS | VELO_PARTS},
    {"noisy", DETECTORS},   {"error", DETECTORS},  {"stray", DETECTORS},
    {"move", MOVING_PARTS}, {"crossing_angle", 0}, {"open_velo", 0},
    {"magnet_off", 0},
};

#define READOUT ((1U << KIND_MOVE) - 1)
#define FIRING (1U << KIND_HOT | 1U << KIND_NOISY)
#define MOVE (1U << KIND_MOVE)
#define ANY_PART UINT32_MAX
#define NUMBERED (~(1U << PART_BEAM))

/* Transport allows for elements that are this far from their place. */
#define MAX_MOVE_MM 2
#define OPEN_VELO_MM 27 /* each half, at injection */

typedef struct {
  const char *name;
  uint32_t kinds, parts; /* a bit for each that takes it */
  size_t offset;         /* of its number in a Fault */
  double min, max;
  bool whole;
} Key;

#define AT(member) offsetof(Fault, member)
static const Key KEYS[] = {
    {"id", READOUT | MOVE, NUMBERED, AT(ids), 0, UINT32_MAX, true},
    {"count", READOUT | MOVE, NUMBERED, AT(count), 1, 1e6, true},
    {"seed", READOUT | MOVE, NUMBERED, AT(seed), 0, UINT32_MAX, true},
    {"share", READOUT, ANY_PART, AT(share), 0, 1, false},
    {"from", READOUT, ANY_PART, AT(from), 1, 1e15, true},
    {"until", READOUT, ANY_PART, AT(until), 1, 1e15, true},
    {"occupancy", FIRING, ANY_PART, AT(occupancy), 1e-9, 1, false},
    {"adc", FIRING, 1U << PART_ECAL, AT(adc), -256, 3839, true},
    {"type", 1U << KIND_ERROR, ANY_PART, AT(type), 1, UINT8_MAX, true},
    {"x", MOVE, ANY_PART, AT(shift[0]), -MAX_MOVE_MM, MAX_MOVE_MM, false},
    {"y", MOVE, ANY_PART, AT(shift[1]), -MAX_MOVE_MM, MAX_MOVE_MM, false},
    {"z", MOVE, NUMBERED, AT(shift[2]), -MAX_MOVE_MM, MAX_MOVE_MM, false},
    {"z", MOVE, 1U << PART_BEAM, AT(shift[2]), -500, 500, false},
    {"spread", MOVE, NUMBERED, AT(spread), 0, MAX_MOVE_MM / 2.0, false},
    {"x", 1U << KIND_CROSSING_ANGLE, ANY_PART, AT(shift[0]), -5000, 5000, false},
    {"y", 1U << KIND_CROSSING_ANGLE, ANY_PART, AT(shift[1]), -5000, 5000, false},
    {"x", 1U << KIND_OPEN_VELO, ANY_PART, AT(shift[0]), 0, 30, false},
};

/* Of a noisy source, by detector: many times what collisions give. */
static const double NOISY_OCCUPANCY[PART_VELO_HALF] = {0.01, 0.25, 0.25, 1, 0.3};
enum { HOT_ADC = 2000, NOISY_ADC = 500 };

static bool parse_kind(Fault *fault, char *head, Error *error) {
  const char *kind = strsep(&head, ":");
  Suggestion nearest = {.wrong = kind};
  suggest(&nearest, USUAL_FILL_NAME);
  for (; fault->kind < FAULT_KINDS && strcmp(kind, KINDS[fault->kind].name) != 0; fault->kind++)
    suggest(&nearest, KINDS[fault->kind].name);
  if (fault->kind == FAULT_KINDS)
    return FAIL(error, "there is no such kind of fault%s", did_you_mean(&nearest));
  const uint32_t parts = KINDS[fault->kind].parts;
  if (!parts) return !head || FAIL(error, "%s takes no part", kind);
  Buffer names = {0};
  for (; fault->part < FAULT_PARTS; fault->part++) {
    if (!(parts >> fault->part & 1)) continue;
    if (head && strcmp(head, PART_NAMES[fault->part]) == 0) break;
    buffer_printf(&names, " %s:%s", kind, PART_NAMES[fault->part]);
  }
  const bool ok = fault->part < FAULT_PARTS || FAIL(error, "give one of%s", (char *)names.data);
  buffer_free(&names);
  return ok;
}

static void set_defaults(Fault *fault) {
  const bool noisy = fault->kind == KIND_NOISY;
  fault->seed = fault->share = fault->from = 1;
  fault->until = INFINITY;
  fault->occupancy = noisy ? NOISY_OCCUPANCY[fault->part] : 1;
  fault->adc = noisy ? NOISY_ADC : HOT_ADC;
  if (fault->kind == KIND_OPEN_VELO) fault->shift[0] = OPEN_VELO_MM;
}

static bool parse_number(const Key *key, const char *text, double *value, Error *error) {
  char *end;
  *value = strtod(text, &end);
  if (end != text && !*end && *value >= key->min && *value <= key->max &&
      (!key->whole || *value == floor(*value)))
    return true;
  return FAIL(error, "%s takes a %snumber from %.10g to %.10g, not '%s'", key->name,
              key->whole ? "whole " : "", key->min, key->max, text);
}

/* N, or FIRST-LAST. */
static bool parse_ids(Fault *fault, const Key *key, char *text, Error *error) {
  const char *first_text = strsep(&text, "-");
  double first, last;
  if (!parse_number(key, first_text, &first, error) ||
      !parse_number(key, text ? text : first_text, &last, error))
    return false;
  if (last < first) return FAIL(error, "the range %s-%s is empty", first_text, text);
  if (fault->n_ids == MAX_FAULT_RANGES)
    return FAIL(error, "it has more than %d IDs: give the rest as another", MAX_FAULT_RANGES);
  size_t place = fault->n_ids++;
  for (; place > 0 && fault->ids[place - 1].last >= first; place--) {
    if (fault->ids[place - 1].first <= last) return FAIL(error, "it has an ID twice");
    fault->ids[place] = fault->ids[place - 1];
  }
  fault->ids[place] = (IdRange){(uint32_t)first, (uint32_t)last};
  return true;
}

static bool parse_setting(Fault *fault, char *value, Error *error) {
  const char *name = strsep(&value, "=");
  Buffer names = {0};
  const Key *key = KEYS;
  for (; key < KEYS + COUNT_OF(KEYS); key++) {
    if (!(key->kinds >> fault->kind & 1) || !(key->parts >> fault->part & 1)) continue;
    if (value && strcmp(name, key->name) == 0) break;
    buffer_printf(&names, " %s=", key->name);
  }
  const bool known =
      key < KEYS + COUNT_OF(KEYS) || FAIL(error, "'%s' is not one of its settings:%s", name,
                                          names.size ? (char *)names.data : " it has none");
  buffer_free(&names);
  if (!known) return false;
  if (key->offset == AT(ids)) return parse_ids(fault, key, value, error);
  return parse_number(key, value, (double *)((char *)fault + key->offset), error);
}

static bool check_settings(const Fault *fault, Error *error) {
  const bool has_size = fault->shift[0] || fault->shift[1] || fault->shift[2] || fault->spread;
  if (fault->n_ids && fault->count) return FAIL(error, "give id or count, not both");
  if (fault->until < fault->from) return FAIL(error, "it ends before it begins");
  if (fault->kind == KIND_HOT && !fault->n_ids && !fault->count)
    return FAIL(error, "say which channels, with id or count");
  if ((fault->kind == KIND_MOVE || fault->kind == KIND_CROSSING_ANGLE) && !has_size)
    return FAIL(error, "say by how much, as in x=0.1");
  return true;
}

static bool add_fault(Faults *faults, const char *text, Error *error) {
  Fault fault = {.text = text};
  char *const copy = copy_string(text), *rest = copy;
  bool ok = parse_kind(&fault, strsep(&rest, ","), error);
  if (ok) set_defaults(&fault);
  while (ok && rest) ok = parse_setting(&fault, strsep(&rest, ","), error);
  free(copy);
  if (!ok || !check_settings(&fault, error)) return FAIL_IN(error, "--fault '%s'", text);
  Fault *items = allocate(faults->count + 1, sizeof *items);
  if (faults->count) memcpy(items, faults->items, faults->count * sizeof *items);
  free(faults->items);
  items[faults->count++] = fault;
  faults->items = items;
  return true;
}

bool faults_add(Faults *faults, const char *text, Error *error) {
  if (strcmp(text, USUAL_FILL_NAME) != 0) return add_fault(faults, text, error);
  for (size_t i = 0; i < COUNT_OF(USUAL_FILL); i++)
    if (!add_fault(faults, USUAL_FILL[i], error)) return false;
  return true;
}

void faults_free(Faults *faults) {
  for (size_t i = 0; i < faults->count; i++) buffer_free(&faults->items[i].struck);
  free(faults->items);
  *faults = (Faults){0};
}

Random fault_random(const Fault *fault) {
  return random_seeded((uint64_t)fault->seed, (uint64_t)fault->kind * FAULT_PARTS + fault->part);
}

static void take(const Targets *from, uint32_t first, uint32_t count, Buffer *picked) {
  const Targets part = {from->first_id + first, count, from->first_channel + first, from->source};
  buffer_append(picked, &part, sizeof part);
}

static bool pick_by_id(const Fault *fault, const Targets *all, size_t n, const char *what,
                       Buffer *picked, Error *error) {
  bool found[MAX_FAULT_RANGES] = {0};
  for (const Targets *targets = all; targets < all + n; targets++) {
    const uint32_t low = targets->first_id, high = low + targets->count - 1;
    for (size_t i = 0; i < fault->n_ids; i++) {
      const uint32_t first = fault->ids[i].first > low ? fault->ids[i].first : low;
      const uint32_t last = fault->ids[i].last < high ? fault->ids[i].last : high;
      if (first <= last) take(targets, first - low, last - first + 1, picked);
      found[i] |= first <= last;
    }
  }
  for (size_t i = 0; i < fault->n_ids; i++)
    if (!found[i])
      return FAIL(error, "this detector has no %s %u (%#x); its first is %u (%#x)", what,
                  fault->ids[i].first, fault->ids[i].first, all->first_id, all->first_id);
  return true;
}

static bool pick_at_random(Fault *fault, const Targets *all, size_t n, const char *what,
                           Buffer *picked, Error *error) {
  uint32_t total = 0;
  for (size_t i = 0; i < n; i++) total += all[i].count;
  if (fault->count > total) return FAIL(error, "this detector has only %u %ss", total, what);
  uint64_t *taken = allocate(total / 64 + 1, sizeof *taken);
  Random random = fault_random(fault);
  for (uint32_t left = (uint32_t)fault->count; left > 0;) {
    const uint32_t place = random_below(&random, total);
    left -= !(taken[place / 64] >> place % 64 & 1);
    taken[place / 64] |= UINT64_C(1) << place % 64;
  }
  for (uint32_t word = 0, before = 0; word <= total / 64; word++) {
    for (uint64_t bits = taken[word]; bits; bits &= bits - 1) {
      const uint32_t place = 64 * word + (uint32_t)__builtin_ctzll(bits);
      for (; place >= before + all->count; all++) before += all->count;
      take(all, place - before, 1, picked);
      buffer_append(&fault->struck, &(Struck){.id = all->first_id + place - before},
                    sizeof(Struck));
    }
  }
  free(taken);
  return true;
}

bool fault_pick(Fault *fault, const Buffer *all, const char *what, Buffer *picked, Error *error) {
  const Targets *targets = (const Targets *)all->data;
  const size_t n = all->size / sizeof *targets;
  bool ok = true;
  if (fault->n_ids)
    ok = pick_by_id(fault, targets, n, what, picked, error);
  else if (fault->count)
    ok = pick_at_random(fault, targets, n, what, picked, error);
  else
    buffer_append(picked, all->data, all->size);
  return ok || FAIL_IN(error, "--fault '%s'", fault->text);
}
