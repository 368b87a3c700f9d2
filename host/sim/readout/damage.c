#include "host/sim/readout/damage.h"

#include "device/model/velo_geometry.h"
#include "host/io/sources.h"

#include <stdlib.h>

static const RawKind RAW_KIND[PLANE_KINDS] = {RAW_VELO_CLUSTERS, RAW_UT, RAW_SCIFI, RAW_ECAL,
                                              RAW_MUON};

/* What a channel that fires by itself holds, in its detector's unit: a clear signal, or for the
 * muon stations a prompt time. */
static const double FALSE_SIGNAL[PLANE_KINDS] = {
    [PLANE_VELO] = 1, [PLANE_UT] = 20, [PLANE_SCIFI] = 15, [PLANE_MUON] = 6};

/* The event builder's error bank says whose it is only by a source ID of Run 3. With older IDs a
 * detector's own type stands in. */
enum { FRAGMENT_MISSING = 92 };
static const uint8_t OWN_ERROR_TYPE[PLANE_KINDS] = {29, 68, 88, 34, 50};

static const Targets *begin_of(const Buffer *targets) { return (const Targets *)targets->data; }
static size_t count_of(const Buffer *targets) { return targets->size / sizeof(Targets); }

static bool has_source(const Buffer *targets, uint16_t source) {
  for (size_t i = 0; i < count_of(targets); i++)
    if (begin_of(targets)[i].source == source) return true;
  return false;
}

/* Each source once, under the ID by which a fault of this part names it. */
static void list_sources(const Buffer *channels, FaultPart part, Buffer *sources) {
  enum { SENSOR_SHIFT = 18 }; /* in a VELO channel */
  for (size_t i = 0; i < count_of(channels); i++) {
    const Targets *run = &begin_of(channels)[i];
    const uint32_t module = (run->first_channel >> SENSOR_SHIFT) / VELO_MODULE_SENSORS;
    const uint32_t id = part == PART_VELO_HALF     ? module % 2
                        : part == PART_VELO_MODULE ? module
                                                   : run->source;
    if (!has_source(sources, run->source))
      buffer_append(sources, &(Targets){id, 1, 0, run->source}, sizeof(Targets));
  }
}

static bool has_id(const Buffer *targets, uint32_t id) {
  for (size_t i = 0; i < count_of(targets); i++)
    if (begin_of(targets)[i].first_id == id) return true;
  return false;
}

/* A half or a module has several sources, which go together. */
static bool pick_sources(Fault *fault, const Buffer *channels, Buffer *picked, Error *error) {
  Buffer sources = {0}, names = {0}, picked_names = {0};
  list_sources(channels, fault->part, &sources);
  for (size_t i = 0; i < count_of(&sources); i++)
    if (!has_id(&names, begin_of(&sources)[i].first_id))
      buffer_append(&names, &begin_of(&sources)[i], sizeof(Targets));
  const char *what = fault->part < PART_VELO_HALF ? "source" : "element";
  const bool ok = fault_pick(fault, &names, what, &picked_names, error);
  for (size_t i = 0; i < count_of(&sources); i++)
    if (has_id(&picked_names, begin_of(&sources)[i].first_id))
      buffer_append(picked, &begin_of(&sources)[i], sizeof(Targets));
  buffer_free(&sources);
  buffer_free(&names);
  buffer_free(&picked_names);
  return ok;
}

bool damage_locate(Damage *damage, Fault *fault, const Buffer *channels, Error *error) {
  damage->fault = fault;
  if (fault->kind <= KIND_HOT)
    return fault_pick(fault, channels, "channel", &damage->targets, error);
  if (fault->kind != KIND_NOISY) return pick_sources(fault, channels, &damage->targets, error);
  Buffer sources = {0};
  const bool ok = pick_sources(fault, channels, &sources, error);
  for (size_t i = 0; i < count_of(channels); i++)
    if (has_source(&sources, begin_of(channels)[i].source))
      buffer_append(&damage->targets, &begin_of(channels)[i], sizeof(Targets));
  buffer_free(&sources);
  return ok;
}

static size_t count_active(const Readout *readout) { return readout->active.size / sizeof(Damage); }

static const Damage *active_at(const Readout *readout, size_t index) {
  return (const Damage *)readout->active.data + index;
}

static bool fires(const Damage *damage, PlaneKind kind) {
  return damage->detector == kind &&
         (damage->fault->kind == KIND_HOT || damage->fault->kind == KIND_NOISY);
}

/* How many channels stay quiet before the next one fires. */
static double quiet_channels(const Fault *fault, Random *random) {
  if (fault->occupancy == 1) return 0;
  return floor(random_exponential(random) / -sim_log(1 - fault->occupancy));
}

/* A hot cell is stuck at its value, and a noisy one has any up to that. */
static void fire(Readout *readout, const Damage *damage) {
  const Fault *fault = damage->fault;
  Random *random = &readout->fault_random;
  double next = quiet_channels(fault, random);
  for (size_t i = 0; i < count_of(&damage->targets); i++) {
    const Targets *run = &begin_of(&damage->targets)[i];
    while (next < run->count) {
      double amount = FALSE_SIGNAL[damage->detector];
      if (damage->detector == PLANE_ECAL)
        amount = fault->adc * (fault->kind == KIND_NOISY ? random_uniform(random) : 1);
      add_deposit(&readout->deposits[damage->detector], run->first_channel + (uint32_t)next,
                  NO_PARTICLE, amount);
      next += 1 + quiet_channels(fault, random);
    }
    next -= run->count;
  }
}

void add_faulty_deposits(Readout *readout, PlaneKind kind) {
  for (size_t i = 0; i < count_active(readout); i++)
    if (fires(active_at(readout, i), kind)) fire(readout, active_at(readout, i));
}

static int compare_with_run(const void *key, const void *item) {
  const uint32_t channel = *(const uint32_t *)key;
  const Targets *run = item;
  return channel < run->first_channel ? -1 : channel >= run->first_channel + run->count;
}

bool is_dead(const Readout *readout, PlaneKind kind, uint32_t channel) {
  for (size_t i = 0; i < count_active(readout); i++) {
    const Damage *damage = active_at(readout, i);
    if (damage->detector == kind && damage->fault->kind == KIND_DEAD &&
        bsearch(&channel, damage->targets.data, count_of(&damage->targets), sizeof(Targets),
                compare_with_run))
      return true;
  }
  return false;
}

void damage_cells(Readout *readout, int16_t adc[ECAL_CELLS]) {
  if (count_active(readout) == 0) return;
  add_faulty_deposits(readout, PLANE_ECAL);
  const Deposits *fired = &readout->deposits[PLANE_ECAL];
  for (size_t i = 0; i < fired->count; i++) adc[fired->channel[i]] = (int16_t)fired->amount[i];
  for (uint32_t cell = 0; cell < ECAL_CELLS; cell++)
    if (is_dead(readout, PLANE_ECAL, cell)) adc[cell] = 0;
}

static bool strikes(const Damage *damage, const Bank *bank) {
  const unsigned role = bank_role(bank->type, bank->source);
  const RawKind kind = RAW_KIND[damage->detector];
  if ((role == RAW_VELO_PIXELS ? RAW_VELO_CLUSTERS : role) != kind) return false;
  for (size_t i = 0; i < count_of(&damage->targets); i++)
    if (sources_overlap(kind, begin_of(&damage->targets)[i].source, bank->source)) return true;
  return false;
}

static const Damage *find_damage(const Readout *readout, FaultKind kind, const Bank *bank) {
  for (size_t i = 0; i < count_active(readout); i++)
    if (active_at(readout, i)->fault->kind == kind && strikes(active_at(readout, i), bank))
      return active_at(readout, i);
  return NULL;
}

bool damage_bank(Readout *readout, Bank *bank) {
  if (count_active(readout) == 0) return true;
  const bool silent = find_damage(readout, KIND_SILENT, bank);
  const Damage *error = find_damage(readout, KIND_ERROR, bank);
  if (!silent && !error) {
    if (find_damage(readout, KIND_STRAY, bank))
      add_stray_word(&readout->payload, bank->type, bank->version);
    return true;
  }
  for (size_t i = readout->first_hit_of_bank; i < count_hits(readout); i++)
    ((NamedHit *)readout->hits.data)[i].lhcbid = NOT_SENT;
  readout->payload.size = 0;
  /* One error bank stands for both a source's pixels and its clusters. */
  if (silent || bank->type == BANK_VELO_PIXELS) return false;
  const bool run3 = bank->source >> SUBSYSTEM_SHIFT;
  const uint8_t usual = run3 ? FRAGMENT_MISSING : OWN_ERROR_TYPE[error->detector];
  bank->type = error->fault->type ? (uint8_t)error->fault->type : usual;
  return true;
}
