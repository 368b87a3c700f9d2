/* The lines that matter of HepMC3 (Asciiv3):
 *
 *     E number vertices particles [@ x y z ct]
 *     V id status [incoming,...] [@ x y z ct]       ids are negative
 *     P id origin pdg px py pz energy mass status   origin is a vertex, a mother, or 0
 *
 * and of HepMC 2 (IO_GenEvent), where a vertex is followed by the particles that come out of it,
 * and by those that go into it from nowhere:
 *
 *     E number interactions scale alpha_s alpha process signal_vertex vertices ...
 *     V id status x y z ct incoming outgoing ...
 *     P id pdg px py pz energy mass status theta phi end_vertex ...
 *
 * Both have "U GEV|MEV MM|CM". Like HepMC3's own reader, this one passes over all other lines. */
#include "host/sim/hepmc.h"

#include "host/sim/hepmc_lines.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_RECORD_ENTRIES = 1 << 20 };
static const double MAX_POSITION = 1e30, MEV_PER_GEV = 1000, MM_PER_CM = 10;

/* Each reads a line of its kind, but for the last, which checks that the event is whole. */
typedef bool LineReader(HepmcReader *reader, Error *error);
typedef struct {
  const char *start;
  LineReader *event, *vertex, *particle, *finish;
} Format;

struct HepmcReader {
  const char *path;
  const Format *format;
  double mev, mm; /* the file's units */
  /* Of the present event: */
  double number;
  int32_t n_vertices, n_particles; /* as announced; in HepMC 2, particles up to the latest vertex */
  int32_t vertex_id;               /* the latest */
  HepmcDraft draft;
  HepmcLines lines;
};

static int32_t particles_read(const HepmcReader *reader) {
  return (int32_t)(reader->draft.particles.size / sizeof(DraftParticle));
}

static bool refuse_size(Error *error) {
  return FAIL(error, "out of range: an event has at most %d vertices, and as many particles",
              MAX_RECORD_ENTRIES);
}

static bool add_entry(Buffer *entries, const void *entry, size_t size, Error *error) {
  if (entries->size == MAX_RECORD_ENTRIES * size) return refuse_size(error);
  buffer_append(entries, entry, size);
  return true;
}

static bool read_count(HepmcLines *lines, int32_t *count, Error *error) {
  return hepmc_read_integer(lines, count, error) &&
         ((*count >= 0 && *count <= MAX_RECORD_ENTRIES) || refuse_size(error));
}

static bool read_point(HepmcLines *lines, Point *point, Error *error) {
  if (!hepmc_read_vector(lines, &point->position, error) ||
      !hepmc_read_number(lines, &point->ct, error))
    return false;
  return (vector_length(point->position) <= MAX_POSITION && fabs(point->ct) <= MAX_POSITION) ||
         FAIL(error, "the position is out of range");
}

/* "pdg px py pz energy mass status" */
static bool read_listed(HepmcLines *lines, Listed *listed, Error *error) {
  listed->line = lines->number;
  return hepmc_read_integer(lines, &listed->pdg, error) &&
         hepmc_read_vector(lines, &listed->momentum, error) &&
         hepmc_skip_numbers(lines, 1, error) && hepmc_read_number(lines, &listed->mass, error) &&
         hepmc_read_integer(lines, &listed->status, error);
}

static bool read_units(HepmcReader *reader, Error *error) {
  const char *text = reader->lines.text;
  reader->mev = strstr(text, "GEV") ? MEV_PER_GEV : strstr(text, "MEV") ? 1 : 0;
  reader->mm = strstr(text, "CM") ? MM_PER_CM : strstr(text, "MM") ? 1 : 0;
  return (reader->mev != 0 && reader->mm != 0) || FAIL(error, "units must be GEV or MEV, MM or CM");
}

static bool read_event_3(HepmcReader *reader, Error *error) {
  HepmcLines *lines = &reader->lines;
  return hepmc_read_number(lines, &reader->number, error) &&
         read_count(lines, &reader->n_vertices, error) &&
         read_count(lines, &reader->n_particles, error) &&
         (!hepmc_skip_past(lines, '@') || read_point(lines, &reader->draft.position, error));
}

static bool read_vertex_3(HepmcReader *reader, Error *error) {
  HepmcLines *lines = &reader->lines;
  DraftVertex vertex = {0};
  if (!hepmc_read_integer(lines, &vertex.id, error)) return false;
  if (vertex.id >= 0 || -vertex.id > reader->n_vertices)
    return FAIL(error, "vertex %d is not among those that the event announces", vertex.id);
  if (!hepmc_skip_past(lines, '[')) return FAIL(error, "the list of incoming particles is missing");
  for (bool more = lines->next[strspn(lines->next, " ")] != ']'; more;
       more = hepmc_skip_past(lines, ',')) {
    DraftEnd end = {.vertex_id = vertex.id};
    if (!hepmc_read_integer(lines, &end.particle_id, error) ||
        (end.particle_id > 0 && !add_entry(&reader->draft.ends, &end, sizeof end, error)))
      return false;
  }
  return (!hepmc_skip_past(lines, '@') || read_point(lines, &vertex.point, error)) &&
         add_entry(&reader->draft.vertices, &vertex, sizeof vertex, error);
}

static bool read_particle_3(HepmcReader *reader, Error *error) {
  HepmcLines *lines = &reader->lines;
  DraftParticle particle = {0};
  int32_t origin;
  if (!hepmc_read_integer(lines, &particle.id, error) ||
      !hepmc_read_integer(lines, &origin, error) || !read_listed(lines, &particle.listed, error))
    return false;
  if (particles_read(reader) == reader->n_particles)
    return FAIL(error, "more particles than the event announces");
  *(origin > 0 ? &particle.mother_id : &particle.vertex_id) = origin;
  return add_entry(&reader->draft.particles, &particle, sizeof particle, error);
}

static bool finish_event_3(HepmcReader *reader, Error *error) {
  return particles_read(reader) == reader->n_particles ||
         FAIL(error, "event %.0f ends after %d of its %d particles", reader->number,
              particles_read(reader), reader->n_particles);
}

static bool read_event_2(HepmcReader *reader, Error *error) {
  enum { BEFORE_VERTEX_COUNT = 6 };
  return hepmc_read_number(&reader->lines, &reader->number, error) &&
         hepmc_skip_numbers(&reader->lines, BEFORE_VERTEX_COUNT, error) &&
         read_count(&reader->lines, &reader->n_vertices, error);
}

/* More than were announced will do, for some versions of Pythia announce too few. */
static bool check_vertex_2(const HepmcReader *reader, Error *error) {
  return particles_read(reader) >= reader->n_particles ||
         FAIL(error, "vertex %d ends after too few of its particles", reader->vertex_id);
}

static bool read_vertex_2(HepmcReader *reader, Error *error) {
  HepmcLines *lines = &reader->lines;
  DraftVertex vertex = {0};
  int32_t outgoing;
  if (!check_vertex_2(reader, error) || !hepmc_read_integer(lines, &vertex.id, error) ||
      !hepmc_skip_numbers(lines, 1, error) || !read_point(lines, &vertex.point, error) ||
      !hepmc_skip_numbers(lines, 1, error) || !read_count(lines, &outgoing, error))
    return false;
  if (vertex.id == 0) return FAIL(error, "a vertex cannot have the number 0");
  reader->vertex_id = vertex.id;
  reader->n_particles = particles_read(reader) + outgoing;
  return add_entry(&reader->draft.vertices, &vertex, sizeof vertex, error);
}

static bool read_particle_2(HepmcReader *reader, Error *error) {
  HepmcLines *lines = &reader->lines;
  DraftParticle particle = {.id = particles_read(reader) + 1};
  DraftEnd end = {.particle_id = particle.id};
  if (reader->vertex_id == 0) return FAIL(error, "a particle comes before the first vertex");
  if (!hepmc_skip_numbers(lines, 1, error) || !read_listed(lines, &particle.listed, error) ||
      !hepmc_skip_numbers(lines, 2, error) || !hepmc_read_integer(lines, &end.vertex_id, error))
    return false;
  if (end.vertex_id != reader->vertex_id) particle.vertex_id = reader->vertex_id;
  return add_entry(&reader->draft.particles, &particle, sizeof particle, error) &&
         (end.vertex_id == 0 || add_entry(&reader->draft.ends, &end, sizeof end, error));
}

static bool finish_event_2(HepmcReader *reader, Error *error) {
  const size_t found = reader->draft.vertices.size / sizeof(DraftVertex);
  return check_vertex_2(reader, error) &&
         (found == (size_t)reader->n_vertices ||
          FAIL(error, "event %.0f ends after %zu of its %d vertices", reader->number, found,
               reader->n_vertices));
}

static const Format FORMATS[] = {
    {"HepMC::Asciiv3-START", read_event_3, read_vertex_3, read_particle_3, finish_event_3},
    {"HepMC::IO_GenEvent-START", read_event_2, read_vertex_2, read_particle_2, finish_event_2},
};

static void start_listing(HepmcReader *reader, const Format *format) {
  reader->format = format;
  reader->mev = MEV_PER_GEV;
  reader->mm = 1;
}

static bool read_header(HepmcReader *reader, Error *error) {
  if (!strstr(reader->lines.text, "-START_EVENT_LISTING")) return true;
  for (const Format *format = FORMATS; format < FORMATS + COUNT_OF(FORMATS); format++)
    if (hepmc_line_starts_with(&reader->lines, format->start)) {
      start_listing(reader, format);
      return true;
    }
  return FAIL(error, "this listing is neither Asciiv3 nor IO_GenEvent");
}

/* Listings may follow one another, as when files are joined, and have comments between them. */
static bool find_event(HepmcReader *reader, Error *error) {
  HepmcLines *lines = &reader->lines;
  bool closed = false, in_comment = false;
  for (char kind; (kind = hepmc_line_kind(lines)) != LINE_END_OF_FILE;) {
    if (kind == LINE_HEADER) {
      in_comment = hepmc_line_starts_with(lines, "HepMC::IO_GenEvent-COMMENT");
      if (!in_comment) closed = strstr(lines->text, "-END_EVENT_LISTING");
      if (!read_header(reader, error)) return false;
    } else if (!in_comment && strchr("EVP", kind)) {
      return kind == 'E' || FAIL(error, "an event should begin here");
    }
    if (!hepmc_lines_next(lines, error)) return false;
  }
  return closed || FAIL(error, "the file is cut short: END_EVENT_LISTING is missing");
}

static bool read_event(HepmcReader *reader, HepmcRecord *record, Error *error) {
  HepmcDraft *draft = &reader->draft;
  draft->particles.size = draft->vertices.size = draft->ends.size = 0;
  draft->position = (Point){{0, 0, 0}, 0};
  reader->n_particles = reader->vertex_id = 0;
  bool ok = reader->format->event(reader, error);
  while (ok && hepmc_lines_next(&reader->lines, error)) {
    switch (hepmc_line_kind(&reader->lines)) {
    case 'V': ok = reader->format->vertex(reader, error); break;
    case 'P': ok = reader->format->particle(reader, error); break;
    case 'U': ok = read_units(reader, error); break;
    case 'E':
    case LINE_HEADER:
    case LINE_END_OF_FILE:
      return reader->format->finish(reader, error) &&
             (hepmc_record_build(draft, reader->mev, reader->mm, record, error) ||
              FAIL_IN(error, "event %.0f, which ends here", reader->number));
    default: break;
    }
  }
  return false;
}

bool hepmc_next(HepmcReader *reader, HepmcRecord *record, bool *ended, Error *error) {
  const bool found = find_event(reader, error);
  *ended = found && hepmc_line_kind(&reader->lines) == LINE_END_OF_FILE;
  return (found && (*ended || read_event(reader, record, error))) ||
         FAIL_IN(error, "%s, line %zu", reader->path, reader->lines.number);
}

HepmcReader *hepmc_open(const char *path, Error *error) {
  HepmcReader *reader = allocate(1, sizeof *reader);
  reader->path = path;
  start_listing(reader, &FORMATS[0]);
  if (hepmc_lines_open(&reader->lines, path, error)) return reader;
  hepmc_close(reader);
  return NULL;
}

void hepmc_close(HepmcReader *reader) {
  if (!reader) return;
  gzclose(reader->lines.file);
  hepmc_draft_free(&reader->draft);
  free(reader);
}
