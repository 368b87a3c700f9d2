#include "main/calibrate/observe.h"

#include "device/model/calo.h"
#include "device/model/long_tracks.h"
#include "device/model/muon.h"
#include "device/model/propagate.h"
#include "device/model/pv.h"
#include "device/model/ut.h"
#include "device/model/velo.h"
#include "device/portable/math.h"
#include "host/calibration/scifi_shifts.h"
#include "host/calibration/track_fit.h"
#include "host/calibration/velo_halves.h"
#include "main/output/shown.h"

#define LUMINOUS_REACH_MM 250.0f /* in z. It leaves out the gas cell */
#define MIN_SLOPE 0.01f
#define VERTEX_CHI2 30.0         /* a track with more is not from that vertex */
#define CAUCHY_CHI2 9.0          /* where a track's weight is halved */
#define MIN_MOMENTUM_MEV 7000.0f /* slower tracks scatter too much to tell anything */
#define STEP_MM 300.0f           /* through the field */
#define TRIAL_BEND 0.01f

enum { MIXED = 2, MIN_VELO_HITS = 4, MAX_VERTICES = 64, MIN_HALF_TRACKS = 3 };

typedef struct {
  const Results *results;
  uint32_t event;
  Buffer *notes;
} Observer;

static EventView view_of(const Observer *observer, const char *type) {
  return shown_view(observer->results, observer->event, type);
}

#define NOTE_COLUMN(observer, Type, column)                                     \
  buffer_append((observer)->notes, VIEW(Type, view_of(observer, #Type)).column, \
                view_rows(view_of(observer, #Type)) * sizeof *(Type){0}.column)

static void note_velo_ids(const Observer *observer) { NOTE_COLUMN(observer, VeloHits, lhcbid); }
static void note_ut_ids(const Observer *observer) { NOTE_COLUMN(observer, UtHits, lhcbid); }
static void note_scifi_ids(const Observer *observer) { NOTE_COLUMN(observer, SciFiHits, lhcbid); }
static void note_muon_ids(const Observer *observer) { NOTE_COLUMN(observer, MuonHits, tile); }
static void note_ecal_adc(const Observer *observer) { NOTE_COLUMN(observer, EcalDigits, adc); }

typedef struct {
  VeloHits hits;
  VeloTracks tracks;
  VeloStates states;
} Velo;

static Velo velo_of(const Observer *observer) {
  return (Velo){VIEW(VeloHits, view_of(observer, "VeloHits")),
                VIEW(VeloTracks, view_of(observer, "VeloTracks")),
                VIEW(VeloStates, view_of(observer, "VeloStates"))};
}

/* The half that has all of a good track's hits, or else MIXED. */
static uint32_t half_of(const Velo *velo, uint32_t t) {
  enum { MODULE_SHIFT = 20 };
  uint32_t halves = 0;
  for (int h = 0; h < velo->tracks.n_hits[t]; h++)
    halves |= 1U << (velo->hits.lhcbid[velo->tracks.hits[t][h]] >> MODULE_SHIFT & 1);
  const bool good = velo->tracks.n_hits[t] >= MIN_VELO_HITS &&
                    fabsf(velo->states.z[t]) < LUMINOUS_REACH_MM &&
                    square(velo->states.tx[t]) + square(velo->states.ty[t]) > square(MIN_SLOPE);
  return good ? halves - 1 : MIXED;
}

static void note_half_tracks(const Observer *observer) {
  const Velo velo = velo_of(observer);
  const VeloStates *s = &velo.states;
  for (uint32_t t = 0; t < velo.tracks.rows; t++) {
    const uint32_t half = half_of(&velo, t);
    if (half == MIXED) continue;
    const float slope = sqrtf(square(s->tx[t]) + square(s->ty[t]));
    const float sine = s->ty[t] / slope, cosine = s->tx[t] / slope;
    const HalfTrack track = {
        sine, cosine, s->x[t] * sine - s->y[t] * cosine, s->var_position[t] * s->error_scale[t],
        half, 0};
    buffer_append(observer->notes, &track, sizeof track);
  }
}

/* How a track passes a vertex. */
typedef struct {
  double miss[2], weight, chi2;
} Passing;

static Passing passing(const VeloStates *s, uint32_t t, const PrimaryVertices *pvs, uint32_t v) {
  const double dz = pvs->z[v] - s->z[t];
  const double x = s->x[t] + s->tx[t] * dz - pvs->x[v], y = s->y[t] + s->ty[t] * dz - pvs->y[v];
  const double variance =
      s->var_position[t] + dz * (2 * s->cov_position_slope[t] + dz * s->var_slope[t]);
  const double weight = 1 / (variance * s->error_scale[t]);
  return (Passing){{x, y}, weight, (x * x + y * y) * weight};
}

/* The unknowns are the vertex's x, y and z, and the shift of half 1 in z. This is a Newton step on
 * Cauchy's loss, whose curvature has the square of its weight. */
static void add_to_vertex(Equations *fit, Passing at, const double slopes[2], uint32_t half) {
  const double cauchy = 1 / (1 + at.chi2 / CAUCHY_CHI2);
  for (size_t axis = 0; axis < 2; axis++) {
    const double gradient[4] = {axis == 0, axis == 1, -slopes[axis], half * slopes[axis]};
    for (size_t i = 0; i < fit->n; i++) {
      *right_side(fit, i) += cauchy * at.weight * gradient[i] * at.miss[axis];
      for (size_t j = 0; j < fit->n; j++)
        *term(fit, i, j) += cauchy * cauchy * at.weight * gradient[i] * gradient[j];
    }
  }
}

static void note_vertex_offsets(const Observer *observer) {
  const Velo velo = velo_of(observer);
  const PrimaryVertices pvs = VIEW(PrimaryVertices, view_of(observer, "PrimaryVertices"));
  const uint32_t n_vertices = (uint32_t)min_int((int)pvs.rows, MAX_VERTICES);
  double terms[MAX_VERTICES][4 * 5] = {0};
  uint32_t tracks[MAX_VERTICES][2] = {0};
  for (uint32_t t = 0; n_vertices && t < velo.tracks.rows; t++) {
    const uint32_t half = half_of(&velo, t);
    uint32_t best = 0;
    for (uint32_t v = 1; v < n_vertices; v++)
      if (fabsf(pvs.z[v] - velo.states.z[t]) < fabsf(pvs.z[best] - velo.states.z[t])) best = v;
    const Passing at = passing(&velo.states, t, &pvs, best);
    if (half == MIXED || !(at.chi2 < VERTEX_CHI2)) continue;
    add_to_vertex(&(Equations){4, terms[best]}, at,
                  (double[]){velo.states.tx[t], velo.states.ty[t]}, half);
    tracks[best][half]++;
  }
  for (uint32_t v = 0; v < n_vertices; v++) {
    if (tracks[v][0] < MIN_HALF_TRACKS || tracks[v][1] < MIN_HALF_TRACKS) continue;
    Equations fit = {4, terms[v]};
    for (size_t axis = 0; axis < 3; axis++) sweep(&fit, axis);
    const VertexOffset offset = {(float)*right_side(&fit, 3), (float)*term(&fit, 3, 3)};
    if (offset.weight > 0) buffer_append(observer->notes, &offset, sizeof offset);
  }
}

/* A track on its way from the VELO, and its twin with TRIAL_BEND more. */
typedef struct {
  const MagneticField *field;
  float z, q_over_p[2];
  TrackState states[2];
  FollowedTrack track;
} Follower;

/* The hit is the line x + dx_dy * y, at z + dz_dy * y. */
static void follow_to(Follower *f, TrackHit hit, float x, float dz_dy) {
  const int steps = 1 + (int)(fabsf(hit.z - f->z) / STEP_MM);
  float across[2];
  for (int i = 1; i >= 0; i--) {
    const TrackState at = f->states[i] =
        propagate(f->field, f->states[i], f->q_over_p[i], f->z, hit.z, steps);
    hit.slope = at.tx - hit.dx_dy * at.ty;
    across[i] = at.x - hit.dx_dy * at.y + hit.slope * dz_dy * at.y;
  }
  f->z = hit.z;
  hit.residual = x - across[0];
  hit.per_bend = (across[1] - across[0]) / TRIAL_BEND;
  f->track.hits[f->track.n_hits++] = hit;
}

static uint32_t slot_of(const SciFiHits *hits, uint32_t row) {
  return scifi_mat_slot((uint32_t)hits->lhcbid[row] - SCIFI_LHCBID_TAG);
}

static bool is_fast(const LongTracks *tracks, uint32_t t) {
  return fabsf(tracks->q_over_p[t]) * MIN_MOMENTUM_MEV < 1;
}

static Follower start_follower(const MagneticField *field, const VeloStates *velo, int32_t row,
                               float q_over_p) {
  const float per_bend = -field->polarity / UNIT_MOMENTUM_MEV;
  const TrackState start = {velo->end_x[row], velo->end_y[row], velo->end_tx[row],
                            velo->end_ty[row]};
  return (Follower){field,
                    VELO_END_Z_MM,
                    {q_over_p, q_over_p + TRIAL_BEND * per_bend},
                    {start, start},
                    {.bend = q_over_p / per_bend, .tx = start.tx, .ty = start.ty}};
}

static void note_followed_tracks(const Observer *observer) {
  const ConditionSet *conditions = observer->results->conditions;
  const SciFiGeometry *scifi = condition_of(conditions, "SciFiGeometry");
  const UtGeometry *ut = condition_of(conditions, "UtGeometry");
  const MagneticField *field = condition_of(conditions, "MagneticField");
  const EventView view = view_of(observer, "LongTracks");
  const LongTracks tracks = VIEW(LongTracks, view);
  const LongTrackUtHits in_ut = VIEW(LongTrackUtHits, view_beside(view, "LongTrackUtHits"));
  const UtHits strips = VIEW(UtHits, view_of(observer, "UtHits"));
  const SciFiHits fibres = VIEW(SciFiHits, view_of(observer, "SciFiHits"));
  const VeloStates velo = velo_of(observer).states;
  for (uint32_t t = 0; t < tracks.rows; t++) {
    if (!is_fast(&tracks, t)) continue;
    Follower f = start_follower(field, &velo, tracks.velo_track[t], tracks.q_over_p[t]);
    for (int layer = 0; layer < UT_LAYERS; layer++) {
      const uint16_t row = in_ut.ut_hits[t][layer];
      if (row == NO_UT_HIT) continue;
      const TrackHit hit = {(int16_t)layer, NO_QUARTER, strips.z[row],
                            .dx_dy = ut->layer_dx_dy[layer]};
      follow_to(&f, hit, strips.x[row], 0);
    }
    for (int h = 0; h < tracks.n_hits[t]; h++) {
      const uint32_t slot = slot_of(&fibres, tracks.hits[t][h]),
                     quarter = slot / SCIFI_QUARTER_SLOTS;
      const SciFiMat *mat = &scifi->mats[slot];
      const float x = fibres.x[tracks.hits[t][h]],
                  z = mat->z0 + (x - mat->x0) / mat->dx_du * mat->dz_du;
      const TrackHit hit = {(int16_t)(UT_LAYERS + quarter / 4), (int16_t)quarter, z,
                            .dx_dy = mat->dx_dy};
      follow_to(&f, hit, x, mat->dz_dy);
    }
    buffer_append(observer->notes, &f.track, sizeof f.track);
  }
}

/* The x at y = 0 of the fibre that a track crosses, by its course in the SciFi alone. */
static float fibre_crossed(const SciFiGeometry *scifi, const LongTracks *tracks, uint32_t t,
                           int layer, float y) {
  const float fall = SCIFI_FIELD_FALL_PER_MM, end = SCIFI_END_Z_MM - SCIFI_MIDDLE_Z_MM;
  const float dz = scifi->layer_z[layer] + scifi->layer_dz_dy[layer] * y - SCIFI_END_Z_MM;
  const float curve = tracks->bend[t] * dz * dz * (1 + fall * (dz + 3 * end));
  return tracks->end_x[t] + tracks->end_tx[t] * dz + curve - scifi->layer_dx_dy[layer] * y;
}

static void note_nearby_hits(const Observer *observer) {
  const SciFiGeometry *scifi = condition_of(observer->results->conditions, "SciFiGeometry");
  const LongTracks tracks = VIEW(LongTracks, view_of(observer, "LongTracks"));
  const SciFiHits hits = VIEW(SciFiHits, view_of(observer, "SciFiHits"));
  for (uint32_t t = 0; t < tracks.rows; t++) {
    for (int layer = 0; is_fast(&tracks, t) && layer < SCIFI_LAYERS; layer++) {
      const float y = tracks.end_y[t] + tracks.end_ty[t] * (scifi->layer_z[layer] - SCIFI_END_Z_MM);
      const float x = fibre_crossed(scifi, &tracks, t, layer, y);
      const int group = 2 * layer + (y > 0);
      for (int h = GROUP_START(hits, group); h < GROUP_START(hits, group + 1); h++) {
        if (!(fabsf(hits.x[h] - x) < NEARBY_MM)) continue;
        const NearbyHit hit = {slot_of(&hits, (uint32_t)h) / SCIFI_QUARTER_SLOTS, hits.x[h] - x};
        buffer_append(observer->notes, &hit, sizeof hit);
      }
    }
  }
}

void observe_event(const Results *results, uint32_t event, Buffer *notes) {
  static void (*const NOTE[NOTED_LISTS])(const Observer *) = {
      note_velo_ids,    note_ut_ids,         note_scifi_ids,       note_muon_ids,   note_ecal_adc,
      note_half_tracks, note_vertex_offsets, note_followed_tracks, note_nearby_hits};
  if (is_flagged(results->flags[event])) return;
  const Observer observer = {results, event, notes};
  const size_t start = notes->size;
  NotesHeader header;
  buffer_extend(notes, sizeof header);
  for (size_t list = 0; list < NOTED_LISTS; list++) {
    const size_t before = notes->size;
    NOTE[list](&observer);
    header.sizes[list] = (uint32_t)(notes->size - before);
  }
  memcpy(notes->data + start, &header, sizeof header);
}
