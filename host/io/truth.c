/* Each kind of truth is one stream of packed fields, cut into banks whose source IDs count from 0.
 */
#include "host/io/truth.h"

#include "base/push.h"

#include <stdlib.h>

enum { PIECE_SIZE = 64512, VERTEX_SIZE = 28, PARTICLE_VERSION = 2, VERTEX_VERSION = 1 };
enum { CHAIN_VERSION = 1 };

/* The checker compares every collision with every other. */
enum { MAX_VERTICES = 2048 };

/* A particle's fields come in three runs, which TrueParticle holds in the order of the stream. */
enum { KINEMATICS_SIZE = 36, N_FLAGS = 9, ANCESTRY_SIZE = 32 };
_Static_assert(offsetof(TrueParticle, is_long) == KINEMATICS_SIZE, "kinematics");
_Static_assert(offsetof(TrueParticle, from_signal) == KINEMATICS_SIZE + N_FLAGS - 1, "flags");
_Static_assert(offsetof(TrueParticle, n_hits) == offsetof(TrueParticle, mother_key) + ANCESTRY_SIZE,
               "ancestry");

bool crosses_detector(int32_t pdg) {
  enum { FIRST_NUCLEUS = 1000000000 };
  static const int32_t codes[] = {11, 12, 13, 14, 16, 22, 130, 211, 321, 2112, 2212};
  for (size_t i = 0; i < COUNT_OF(codes); i++)
    if (pdg == codes[i] || pdg == -codes[i]) return true;
  return pdg >= FIRST_NUCLEUS || pdg <= -FIRST_NUCLEUS;
}

typedef struct {
  const uint8_t *next;
  size_t left;
} Cursor;

static bool take(Cursor *cursor, void *to, size_t size) {
  if (cursor->left < size) return false;
  memcpy(to, cursor->next, size);
  cursor->next += size;
  cursor->left -= size;
  return true;
}

static bool keep_truth_bank(const Bank *bank, void *pieces) {
  if (is_truth_bank(bank)) buffer_append(pieces, bank, sizeof *bank);
  return true;
}

static int by_type_and_source(const void *left, const void *right) {
  const Bank *a = left, *b = right;
  return a->type != b->type ? a->type - b->type : a->source - b->source;
}

static bool join_pieces(const Bank *pieces, size_t count, Buffer *stream, Error *error) {
  stream->size = 0;
  for (size_t i = 0; i < count; i++) {
    if (pieces[i].source != i) return FAIL(error, "piece %zu is missing or repeated", i);
    if (pieces[i].version != pieces[0].version) return FAIL(error, "the versions differ");
    buffer_append(stream, pieces[i].payload, pieces[i].size);
  }
  return true;
}

static bool take_particle(Cursor *cursor, uint8_t version, TrueParticle *particle, Buffer *hits) {
  uint8_t flags[N_FLAGS] = {0};
  if (!take(cursor, particle, KINEMATICS_SIZE) ||
      !take(cursor, flags, version == 1 ? N_FLAGS - 1 : N_FLAGS) ||
      !take(cursor, (uint8_t *)particle + offsetof(TrueParticle, mother_key), ANCESTRY_SIZE))
    return false;
  for (size_t i = 0; i < N_FLAGS; i++) ((uint8_t *)particle)[KINEMATICS_SIZE + i] = flags[i] != 0;
  for (size_t detector = 0; detector < TRUTH_DETECTORS; detector++) {
    if (!take(cursor, &particle->n_hits[detector], sizeof(uint32_t))) return false;
    const size_t size = particle->n_hits[detector] * sizeof(uint32_t);
    uint32_t *list = (uint32_t *)(hits->data + hits->size);
    if (!take(cursor, list, size)) return false;
    particle->hits[detector] = list;
    hits->size += size;
  }
  return true;
}

static bool parse_particles(Truth *truth, uint8_t version, Error *error) {
  if (version != 1 && version != 2) return FAIL(error, "version %u is not 1 or 2", version);
  Cursor cursor = {truth->storage.stream.data, truth->storage.stream.size};
  Buffer *particles = &truth->storage.particles, *hits = &truth->storage.hits;
  particles->size = hits->size = 0;
  buffer_reserve(hits, cursor.left); /* so that the lists never move */
  uint32_t count;
  if (!take(&cursor, &count, sizeof count)) return FAIL(error, "the count is missing");
  for (uint32_t i = 0; i < count; i++)
    if (!take_particle(&cursor, version, buffer_extend(particles, sizeof(TrueParticle)), hits))
      return FAIL(error, "the data end in particle %u of %u", i, count);
  if (cursor.left) return FAIL(error, "%zu bytes follow the last particle", cursor.left);
  if (count) truth->particles = (const TrueParticle *)particles->data;
  truth->n_particles = count;
  truth->has_particles = true;
  return true;
}

static bool parse_vertices(Truth *truth, uint8_t version, Error *error) {
  if (version != VERTEX_VERSION) return FAIL(error, "version %u is not 1", version);
  Cursor cursor = {truth->storage.stream.data, truth->storage.stream.size};
  uint32_t count;
  if (!take(&cursor, &count, sizeof count)) return FAIL(error, "the count is missing");
  if (cursor.left != (size_t)count * VERTEX_SIZE)
    return FAIL(error, "%zu bytes do not hold %u vertices", cursor.left, count);
  if (count > MAX_VERTICES)
    return FAIL(error, "it has %u vertices, and the limit is %d", count, MAX_VERTICES);
  TrueVertex *vertices = buffer_resize(&truth->storage.vertices, count * sizeof *vertices);
  for (TrueVertex *vertex = vertices; vertex < vertices + count; vertex++) {
    take(&cursor, &vertex->n_particles, sizeof vertex->n_particles);
    take(&cursor, vertex, 3 * sizeof(double));
  }
  truth->vertices = vertices;
  truth->n_vertices = count;
  truth->has_vertices = true;
  return true;
}

static bool is_name(const char *name) {
  size_t length = 0;
  while (length < CHAIN_NAME_SIZE && name[length] >= ' ' && name[length] <= '~') length++;
  return length < CHAIN_NAME_SIZE && name[length] == '\0';
}

static bool check_chain(const TrueChain *chain, uint32_t n_listed, Error *error) {
  for (uint32_t i = 0; i < chain->n_particles; i++) {
    const ChainParticle *particle = &chain->particles[i];
    if ((particle->mother >= i && particle->mother != NOT_IN_CHAIN) ||
        particle->seen >= SEEN_KINDS || !is_name(particle->name) || !is_name(particle->antiname))
      return FAIL(error, "particle %u is impossible", i);
  }
  for (uint32_t i = 0; i < chain->n_descents; i++)
    if (chain->descents[i].particle >= n_listed ||
        chain->descents[i].in_chain >= chain->n_particles)
      return FAIL(error, "link %u leads to no particle", i);
  for (uint32_t i = 0; i < chain->n_showers; i++)
    if (chain->showers[i].in_chain >= chain->n_particles)
      return FAIL(error, "shower %u is of no particle", i);
  return true;
}

static bool parse_chain(Truth *truth, uint8_t version, Error *error) {
  if (version != CHAIN_VERSION) return FAIL(error, "version %u is not 1", version);
  Cursor cursor = {truth->storage.chain.data, truth->storage.chain.size};
  uint32_t counts[3];
  if (!take(&cursor, counts, sizeof counts)) return FAIL(error, "the counts are missing");
  const size_t descents = counts[0] * sizeof(ChainParticle);
  const size_t showers = descents + counts[1] * sizeof(Descent);
  if (cursor.left != showers + counts[2] * sizeof(TrueShower))
    return FAIL(error, "%zu bytes do not fit its counts", cursor.left);
  const TrueChain chain = {(const ChainParticle *)cursor.next,
                           (const Descent *)(cursor.next + descents),
                           (const TrueShower *)(cursor.next + showers),
                           counts[0],
                           counts[1],
                           counts[2]};
  if (!check_chain(&chain, truth->n_particles, error)) return false;
  truth->chain = chain;
  return true;
}

/* True, with nothing parsed, if no piece has this type. */
static bool read_kind(Truth *truth, BankType type, Buffer *stream,
                      bool (*parse)(Truth *, uint8_t, Error *), Error *error) {
  const Bank *first = (const Bank *)truth->storage.pieces.data;
  const Bank *end = first + truth->storage.pieces.size / sizeof *first;
  while (first < end && first->type < type) first++;
  while (end > first && end[-1].type > type) end--;
  return first == end || (join_pieces(first, (size_t)(end - first), stream, error) &&
                          parse(truth, first->version, error));
}

bool truth_read(Truth *truth, const Batch *batch, uint32_t event, Error *error) {
  static const TrueParticle no_particles[1]; /* readers add the count, even 0, to the arrays */
  static const TrueVertex no_vertices[1];
  *truth = (Truth){no_particles, no_vertices, .storage = truth->storage};
  Buffer *found = &truth->storage.pieces, *stream = &truth->storage.stream;
  found->size = 0;
  if (!batch_visit_banks(batch, event, keep_truth_bank, found))
    return FAIL(error, "the banks are malformed");
  Bank *pieces = (Bank *)found->data;
  const size_t count = found->size / sizeof *pieces;
  if (!count) return true;
  qsort(pieces, count, sizeof *pieces, by_type_and_source);
  if (!read_kind(truth, BANK_TRUE_PARTICLES, stream, parse_particles, error))
    return FAIL_IN(error, "the bank of true particles is malformed");
  if (!read_kind(truth, BANK_TRUE_VERTICES, stream, parse_vertices, error))
    return FAIL_IN(error, "the bank of true vertices is malformed");
  if (truth->has_particles &&
      !read_kind(truth, BANK_TRUE_CHAIN, &truth->storage.chain, parse_chain, error))
    return FAIL_IN(error, "the bank of the signal's chain is malformed");
  return true;
}

void truth_free(Truth *truth) {
  buffer_free(&truth->storage.pieces);
  buffer_free(&truth->storage.stream);
  buffer_free(&truth->storage.particles);
  buffer_free(&truth->storage.hits);
  buffer_free(&truth->storage.vertices);
  buffer_free(&truth->storage.chain);
  *truth = (Truth){0};
}

static void append_particle(Buffer *stream, const TrueParticle *particle) {
  const uint8_t *bytes = (const uint8_t *)particle;
  uint8_t *to = buffer_push(stream, KINEMATICS_SIZE + N_FLAGS + ANCESTRY_SIZE);
  memcpy(to, bytes, KINEMATICS_SIZE + N_FLAGS);
  memcpy(to + KINEMATICS_SIZE + N_FLAGS, bytes + offsetof(TrueParticle, mother_key), ANCESTRY_SIZE);
  for (size_t detector = 0; detector < TRUTH_DETECTORS; detector++) {
    const size_t size = particle->n_hits[detector] * sizeof(uint32_t);
    to = buffer_push(stream, sizeof(uint32_t) + size);
    memcpy(to, &particle->n_hits[detector], sizeof(uint32_t));
    if (size) memcpy(to + sizeof(uint32_t), particle->hits[detector], size);
  }
}

static void add_chain(Buffer *out, const TrueChain *chain, Buffer *stream) {
  const uint32_t counts[] = {chain->n_particles, chain->n_descents, chain->n_showers};
  stream->size = 0;
  buffer_append(stream, counts, sizeof counts);
  buffer_append(stream, chain->particles, chain->n_particles * sizeof(ChainParticle));
  buffer_append(stream, chain->descents, chain->n_descents * sizeof(Descent));
  buffer_append(stream, chain->showers, chain->n_showers * sizeof(TrueShower));
  bank_append_pieces(out, stream, PIECE_SIZE,
                     (Bank){.type = BANK_TRUE_CHAIN, .version = CHAIN_VERSION});
}

void record_add_truth(Buffer *out, const Truth *truth) {
  Buffer stream = {0};
  buffer_reserve(&stream, truth->n_particles * sizeof(TrueParticle)); /* about what is needed */
  buffer_append(&stream, &truth->n_particles, sizeof truth->n_particles);
  for (uint32_t i = 0; i < truth->n_particles; i++) append_particle(&stream, &truth->particles[i]);
  bank_append_pieces(out, &stream, PIECE_SIZE,
                     (Bank){.type = BANK_TRUE_PARTICLES, .version = PARTICLE_VERSION});

  stream.size = 0;
  buffer_append(&stream, &truth->n_vertices, sizeof truth->n_vertices);
  for (uint32_t i = 0; i < truth->n_vertices; i++) {
    buffer_append(&stream, &truth->vertices[i].n_particles, sizeof(int32_t));
    buffer_append(&stream, &truth->vertices[i], 3 * sizeof(double));
  }
  bank_append_pieces(out, &stream, PIECE_SIZE,
                     (Bank){.type = BANK_TRUE_VERTICES, .version = VERTEX_VERSION});
  if (truth->chain.n_particles) add_chain(out, &truth->chain, &stream);
  buffer_free(&stream);
}
