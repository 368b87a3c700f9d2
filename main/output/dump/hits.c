/* The dumps of decoded hits. */
#include "device/model/scifi.h"
#include "device/model/scifi_geometry.h"
#include "device/model/velo.h"
#include "main/output/dump/dump.h"

static void print_velo_hit(Buffer *text, const EventView *view, uint32_t row) {
  const VeloHits hits = VIEW(VeloHits, view, VELO_HITS_TABLE);
  buffer_printf(text, "%u,%.9g,%.9g,%.9g", (uint32_t)hits.lhcbid[row], hits.x[row], hits.y[row],
                hits.z[row]);
}

const DumpFile velo_hits_dump = {"velo_hits.csv", "lhcbid,x,y,z", VELO_HITS_TABLE, print_velo_hit};

/* A hit holds only its x. The rest of the fibre follows from that and from its mat. */
static void print_scifi_hit(Buffer *text, const EventView *view, uint32_t row) {
  const SciFiHits hits = VIEW(SciFiHits, view, SCIFI_HITS_TABLE);
  const SciFiGeometry *geometry = conditions_find(view->conditions, "SciFiGeometry");
  const uint32_t lhcbid = (uint32_t)hits.lhcbid[row];
  const SciFiMat *mat = &geometry->mats[scifi_mat_slot(lhcbid - SCIFI_LHCBID_TAG)];
  const float u = (hits.x[row] - mat->x0) / mat->dx_du;
  const float y_mirror = mat->y_mirror + u * mat->dy_du, y_far = y_mirror + mat->height;
  buffer_printf(text, "%u,%.9g,%.9g,%.9g,%.9g,%.9g", lhcbid, hits.x[row], mat->z0 + u * mat->dz_du,
                mat->dx_dy, min_float(y_mirror, y_far), max_float(y_mirror, y_far));
}

const DumpFile scifi_hits_dump = {"scifi_hits.csv", "lhcbid,x0,z0,dxdy,y_min,y_max",
                                  SCIFI_HITS_TABLE, print_scifi_hit};
