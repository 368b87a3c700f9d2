/* Which particle made which hit: from each deposit to its signal, and from that to its hit. */
#include "host/sim/readout/subdetector.h"

/* A particle of a hit that has more than one. */
typedef struct {
  uint32_t particle;
  uint32_t next; /* as NamedHit.others */
} Sharer;

/* Returns false if it is known already. */
static bool add_sharer(Buffer *sharers, NamedHit *hit, uint32_t particle) {
  const Sharer *known = (const Sharer *)sharers->data;
  for (uint32_t i = hit->others; i > 0; i = known[i - 1].next)
    if (known[i - 1].particle == particle) return false;
  *(Sharer *)buffer_push(sharers, sizeof(Sharer)) = (Sharer){particle, hit->others};
  hit->others = (uint32_t)(sharers->size / sizeof(Sharer));
  return true;
}

/* Lists each deposit's particle with the index of its hit, unless the deposit before has the same.
 * Returns how many those are. */
static size_t list_pairs(const Readout *readout, PlaneKind kind, HitLink *pairs) {
  const uint32_t *ranks = (const uint32_t *)readout->ranks[kind].data;
  const uint32_t *particles = readout->deposits[kind].particle;
  const uint32_t *hit_of =
      (const uint32_t *)readout->hit_of_signal.data + readout->first_signal[kind];
  size_t count = 0;
  uint64_t last = 0;
  for (size_t i = 0, end = readout->deposits[kind].count; i < end; i++) {
    const uint64_t hit = hit_of[ranks[i]], pair = hit << 32 | particles[i];
    memcpy(&pairs[count], &pair, sizeof pair);
    last = hit ? last : pair;
    count += pair != last;
    last = pair;
  }
  return count;
}

static void link_deposits(Readout *readout, PlaneKind kind) {
  NamedHit *hits = (NamedHit *)readout->hits.data;
  HitLink *link =
      (HitLink *)buffer_reserve(&readout->links, readout->deposits[kind].count * sizeof *link);
  const HitLink *end = link + list_pairs(readout, kind, link);
  for (const HitLink *pair = link; pair < end; pair++) {
    NamedHit *hit = &hits[pair->lhcbid];
    const uint32_t particle = pair->particle;
    if (particle == NO_PARTICLE || hit->lhcbid == NOT_SENT) continue;
    if (hit->particle == NO_PARTICLE)
      hit->particle = particle;
    else if (hit->particle == particle || !add_sharer(&readout->scratch, hit, particle))
      continue;
    *link++ = (HitLink){particle, hit->lhcbid};
  }
  readout->links.size = (size_t)((uint8_t *)link - readout->links.data);
}

const HitLink *readout_links(Readout *readout, size_t *count) {
  if (readout->links.size == 0) {
    readout->scratch.size = 0;
    for (PlaneKind kind = PLANE_VELO; kind <= PLANE_SCIFI; kind++) link_deposits(readout, kind);
  }
  *count = readout->links.size / sizeof(HitLink);
  return (const HitLink *)readout->links.data;
}
