/* The dump of UT hits. */
#include "device/model/ut.h"

#include "main/output/dump/dump.h"

static void print_ut_hit(Buffer *text, const EventView *view, uint32_t row) {
  const UtHits hits = VIEW(UtHits, view, UT_HITS_TABLE);
  const UtGeometry *geometry = conditions_find(view->conditions, "UtGeometry");
  const UtSector *sector = &geometry->sectors[hits.sector[row]];
  const float y = hits.y[row], turn = sector->dx_dy - geometry->layer_dx_dy[sector->layer];
  buffer_printf(text, "%u,%.9g,%.9g,%.9g,%.9g,%.9g,%.9g", (uint32_t)hits.lhcbid[row],
                y - sector->height / 2, y + sector->height / 2, hits.z[row], hits.x[row] - turn * y,
                sector->dx_dy, 12 / (sector->pitch * sector->pitch));
}

const DumpFile ut_hits_dump = {"ut_hits.csv", "lhcbid,y_begin,y_end,z_at_y0,x_at_y0,dxdy,weight",
                               UT_HITS_TABLE, print_ut_hit};
