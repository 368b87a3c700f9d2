/* Of a generator's record we keep the final particles, and the hadrons, leptons and heavy bosons
 * that decayed into them. Long-lived particles count as final even if the generator decayed them,
 * because they must be followed through field and matter.
 *
 *     E number vertices particles [@ x y z ct]
 *     U GEV|MEV MM|CM
 *     V id status [incoming,...] [@ x y z ct]      ids are negative
 *     P id origin pdg px py pz energy mass status   origin is a vertex, a mother, or 0
 */
#include "host/sim/hepmc.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { MAX_LINE_BYTES = 1 << 20, MAX_RECORD_ENTRIES = 1 << 20 };
enum { STATUS_FINAL = 1, STATUS_DECAYED = 2 };
static const double MAX_MOMENTUM_MEV = 1e9, MAX_POSITION_MM = 1e30;

/* A vertex or a particle of the record, as those after it see it. */
typedef struct {
  uint64_t event;  /* the latest that listed it: entries are not cleared between events */
  bool dropped;    /* it stems from a decay that is left to the transport */
  uint32_t mother; /* the nearest kept particle: itself, or an ancestor */
  Point point;
} Entry;

typedef struct {
  Buffer memory; /* Entry */
  size_t count;  /* that the event announces */
} Entries;

struct HepmcReader {
  gzFile file;
  char *path;
  const SpeciesTable *table;
  char line[MAX_LINE_BYTES + 1];
  const char *next; /* in the line */
  size_t line_number;
  double mev, mm; /* the file's units */
  Point centre;   /* the collision's own position, which is taken off */
  uint64_t event; /* counts from 1 */
  Entries vertices, particles;
};

static bool starts_with(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

static void drop_byte_order_mark(char *line) {
  static const char mark[] = "\xEF\xBB\xBF";
  if (starts_with(line, mark)) memmove(line, line + strlen(mark), strlen(line) - strlen(mark) + 1);
}

/* Skips blank lines. At the end of the file the line is empty. */
static bool read_line(HepmcReader *reader, Error *error) {
  do {
    reader->line_number++;
    if (!gzgets(reader->file, reader->line, sizeof reader->line)) {
      int code;
      gzerror(reader->file, &code);
      reader->line[0] = '\0';
      return code == Z_OK ||
             FAIL(error, "%s", code == Z_ERRNO ? strerror(errno) : "damaged gzip data");
    }
    if (reader->line_number == 1) drop_byte_order_mark(reader->line);
    const bool is_whole = strchr(reader->line, '\n');
    if (!is_whole && strlen(reader->line) == MAX_LINE_BYTES)
      return FAIL(error, "the line is longer than the limit of %d bytes", MAX_LINE_BYTES);
    if (!is_whole && !starts_with(reader->line, "HepMC::"))
      return FAIL(error, "the line is cut short, too long or not text");
  } while (reader->line[strspn(reader->line, " \t\r\n")] == '\0');
  reader->next = reader->line + 1;
  return true;
}

static bool read_number(HepmcReader *reader, double limit, double *number, Error *error) {
  char *end;
  *number = strtod(reader->next, &end);
  if (end == reader->next || !strchr(" \t\r\n,]", *end))
    return FAIL(error, "a number is missing or malformed at column %td",
                reader->next - reader->line + 2);
  reader->next = end;
  return fabs(*number) <= limit || FAIL(error, "%g is out of range", *number);
}

static bool read_integer(HepmcReader *reader, int32_t *integer, Error *error) {
  double number;
  if (!read_number(reader, INT32_MAX, &number, error)) return false;
  *integer = (int32_t)number;
  return *integer == number || FAIL(error, "%g is not a whole number", number);
}

static bool read_vector(HepmcReader *reader, double limit, Vector *vector, Error *error) {
  return read_number(reader, limit, &vector->x, error) &&
         read_number(reader, limit, &vector->y, error) &&
         read_number(reader, limit, &vector->z, error);
}

/* Reads what follows an "@" in the line, if there is one. */
static bool read_position(HepmcReader *reader, Point *point, Error *error) {
  const char *mark = strchr(reader->next, '@');
  if (!mark) return true;
  reader->next = mark + 1;
  return read_vector(reader, MAX_POSITION_MM, &point->position, error) &&
         read_number(reader, MAX_POSITION_MM, &point->ct, error);
}

/* Numbers count from 1. NULL if there is no such entry. */
static Entry *entry_at(const Entries *entries, int32_t number) {
  const bool exists = number >= 1 && (size_t)number <= entries->count;
  return exists ? (Entry *)entries->memory.data + number - 1 : NULL;
}

static bool is_listed(const HepmcReader *reader, const Entry *entry) {
  return entry && entry->event == reader->event;
}

static Entry primary_entry(const HepmcReader *reader) {
  return (Entry){reader->event, false, NO_PARTICLE, reader->centre};
}

static bool read_units(HepmcReader *reader, Error *error) {
  reader->mev = strstr(reader->line, "GEV") ? 1000 : strstr(reader->line, "MEV") ? 1 : 0;
  reader->mm = strstr(reader->line, "CM") ? 10 : strstr(reader->line, "MM") ? 1 : 0;
  return (reader->mev != 0 && reader->mm != 0) || FAIL(error, "units must be GEV or MEV, MM or CM");
}

static bool read_vertex(HepmcReader *reader, Error *error) {
  int32_t id, status, incoming = 0;
  if (!read_integer(reader, &id, error) || !read_integer(reader, &status, error)) return false;
  Entry *vertex = entry_at(&reader->vertices, -id);
  if (!vertex) return FAIL(error, "vertex %d is not among those that the event announces", id);
  const char *list = strchr(reader->next, '[');
  if (!list) return FAIL(error, "the list of incoming particles is missing");
  reader->next = list + 1;
  if (*reader->next != ']' && !read_integer(reader, &incoming, error)) return false;
  const Entry *mother = entry_at(&reader->particles, incoming);
  *vertex = is_listed(reader, mother) ? *mother : primary_entry(reader);
  return read_position(reader, &vertex->point, error);
}

static bool find_origin(const HepmcReader *reader, int32_t id, Entry *origin, Error *error) {
  const Entry primary = primary_entry(reader);
  const Entry *found = id == 0  ? &primary
                       : id < 0 ? entry_at(&reader->vertices, -id)
                                : entry_at(&reader->particles, id);
  if (!is_listed(reader, found)) return FAIL(error, "the particle's origin, %d, is not listed", id);
  *origin = *found;
  return true;
}

/* Adds the particle to `kept` if it is one to keep, and updates its entry. */
static bool keep_particle(const HepmcReader *reader, Particle particle, int32_t status,
                          Entry *entry, Buffer *kept, Error *error) {
  const Species *species = species_with_pdg(reader->table, particle.pdg);
  const bool is_real =
      status == STATUS_FINAL || status == STATUS_DECAYED || pdg_is_heavy_boson(particle.pdg);
  if (entry->dropped || !is_real) return true;
  if (status == STATUS_FINAL && !species)
    return FAIL(error, "final particle with PDG code %d, which constants/particles.txt lacks",
                particle.pdg);
  particle.decayed = status != STATUS_FINAL && !(species && species_is_long_lived(species));
  particle.species = species;
  particle.mother = entry->mother;
  particle.origin.position = vector_scaled(
      vector_sum(entry->point.position, vector_scaled(reader->centre.position, -1)), reader->mm);
  particle.origin.ct = (entry->point.ct - reader->centre.ct) * reader->mm;
  if (particle.mother != NO_PARTICLE) {
    Particle *mother = (Particle *)kept->data + particle.mother;
    const double energy = energy_of(mother->momentum, mother->mass);
    mother->proper_ct =
        (particle.origin.ct - mother->origin.ct) * mother->mass / sim_max(energy, 1);
  }
  entry->mother = (uint32_t)(kept->size / sizeof particle);
  entry->dropped = !particle.decayed;
  buffer_append(kept, &particle, sizeof particle);
  return true;
}

static bool read_particle(HepmcReader *reader, int32_t expected_id, Buffer *kept, Error *error) {
  Particle particle = {0};
  int32_t id, origin, status;
  double energy;
  const double limit = MAX_MOMENTUM_MEV / reader->mev;
  if (!read_integer(reader, &id, error) || !read_integer(reader, &origin, error) ||
      !read_integer(reader, &particle.pdg, error) ||
      !read_vector(reader, limit, &particle.momentum, error) ||
      !read_number(reader, limit, &energy, error) ||
      !read_number(reader, limit, &particle.mass, error) || !read_integer(reader, &status, error))
    return false;
  if (id != expected_id) return FAIL(error, "particle %d where %d is due", id, expected_id);
  Entry *entry = entry_at(&reader->particles, id);
  if (!entry) return FAIL(error, "more particles than the event announces");
  particle.momentum = vector_scaled(particle.momentum, reader->mev);
  particle.mass *= reader->mev;
  return find_origin(reader, origin, entry, error) &&
         keep_particle(reader, particle, status, entry, kept, error);
}

static bool read_entry_count(HepmcReader *reader, Entries *entries, Error *error) {
  int32_t count;
  if (!read_integer(reader, &count, error)) return false;
  if (count < 0 || count > MAX_RECORD_ENTRIES)
    return FAIL(error,
                "%d is out of range: an event has at most %d vertices, and as many particles",
                count, MAX_RECORD_ENTRIES);
  entries->count = (size_t)count;
  const size_t size = entries->count * sizeof(Entry), held = entries->memory.size;
  if (size > held) memset(buffer_extend(&entries->memory, size - held), 0, size - held);
  return true;
}

/* Weights, attributes, tools, names, cross-sections and PDFs. */
static bool is_annotation(const char *line) { return line[0] && strchr("WATNCF", line[0]); }

static bool ends_event(const char *line) {
  return line[0] == '\0' || line[0] == 'E' || starts_with(line, "HepMC::");
}

static bool read_event(HepmcReader *reader, Buffer *kept, Error *error) {
  int32_t number, n_read = 0;
  reader->event++;
  reader->centre = (Point){{0, 0, 0}, 0};
  bool ok = read_integer(reader, &number, error) &&
            read_entry_count(reader, &reader->vertices, error) &&
            read_entry_count(reader, &reader->particles, error) &&
            read_position(reader, &reader->centre, error);
  while (ok && (ok = read_line(reader, error)) && !ends_event(reader->line)) {
    if (reader->line[0] == 'P')
      ok = read_particle(reader, ++n_read, kept, error);
    else if (reader->line[0] == 'V')
      ok = read_vertex(reader, error);
    else if (reader->line[0] == 'U')
      ok = read_units(reader, error);
    else
      ok = is_annotation(reader->line) || FAIL(error, "not a line of a HepMC3 event");
  }
  if (!ok) return false;
  const size_t announced = reader->particles.count;
  if ((size_t)n_read != announced)
    return FAIL(error, "event %d ends after %d of its %zu particles", number, n_read, announced);
  return kept->size > 0 || FAIL(error, "event %d has no final particles", number);
}

/* Listings may follow one another, as when files are joined. */
static bool find_event(HepmcReader *reader, Error *error) {
  bool closed = false;
  while (starts_with(reader->line, "HepMC::") || is_annotation(reader->line)) {
    if (strstr(reader->line, "IO_GenEvent"))
      return FAIL(error, "this is HepMC 2; convert it to the text form of HepMC3 (Asciiv3)");
    closed = starts_with(reader->line, "HepMC::Asciiv3-END_EVENT_LISTING");
    if (!read_line(reader, error)) return false;
  }
  if (reader->line[0] == '\0')
    return closed || FAIL(error, "the file is cut short: END_EVENT_LISTING is missing");
  return reader->line[0] == 'E' || FAIL(error, "an event should begin here");
}

bool hepmc_next(HepmcReader *reader, Buffer *particles, Error *error) {
  particles->size = 0;
  const bool ok = find_event(reader, error) &&
                  (reader->line[0] == '\0' || read_event(reader, particles, error));
  return ok || FAIL_IN(error, "%s, line %zu", reader->path, reader->line_number);
}

HepmcReader *hepmc_open(const char *path, const SpeciesTable *table, Error *error) {
  gzFile file = gzopen(path, "rb");
  if (!file) {
    error_set(error, "cannot open %s: %s", path, strerror(errno));
    return NULL;
  }
  HepmcReader *reader = allocate(1, sizeof *reader);
  reader->file = file;
  reader->path = copy_string(path);
  reader->table = table;
  reader->mev = 1000;
  reader->mm = 1;
  if (read_line(reader, error) && starts_with(reader->line, "HepMC::")) return reader;
  error_set(error, "%s is not a HepMC3 text file: it must begin with 'HepMC::'", path);
  hepmc_close(reader);
  return NULL;
}

void hepmc_close(HepmcReader *reader) {
  if (!reader) return;
  gzclose(reader->file);
  free(reader->path);
  buffer_free(&reader->vertices.memory);
  buffer_free(&reader->particles.memory);
  free(reader);
}

void hepmc_add_collision(const Buffer *particles, Event *event, const Source *source) {
  const Particle *listed = (const Particle *)particles->data;
  const uint32_t first = event_size(event);
  for (size_t i = 0; i < particles->size / sizeof *listed; i++) {
    Source own = *source;
    own.point.position = vector_sum(own.point.position, listed[i].origin.position);
    own.point.ct += listed[i].origin.ct;
    if (listed[i].mother != NO_PARTICLE) own.mother = first + listed[i].mother;
    if (!listed[i].decayed) {
      event_add(event, &own, listed[i].species, listed[i].momentum);
      continue;
    }
    Particle ancestor = listed[i];
    ancestor.origin = own.point;
    ancestor.mother = own.mother;
    ancestor.collision = own.collision;
    buffer_append(&event->particles, &ancestor, sizeof ancestor);
  }
}
