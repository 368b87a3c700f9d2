/* Applies the scales before the sequence, and decides the events after it. */
#include "stream/kernel.h"
#include "stream/decide/launch.h"

/* A node's mask is the OR of those of the lines that need it. Each loop gives a thread the same
 * events, so none needs a sync. */
DEVICE void make_masks(const ScaleArgs *a, Block *block) {
  const size_t n_events = a->launch.n_events;
  const Odin *odin = a->launch.odin + block->first_row;
  uint8_t *of_nodes = a->masks + block->first_row;
  uint8_t *of_lines = of_nodes + a->n_node_masks * n_events;
  for (size_t l = 0; l < a->n_lines; l++) {
    const LineScales scales = a->lines[l];
    FOR_ITEMS(e, block->rows) of_lines[l * n_events + e] = scales_keep(scales, &odin[e]);
  }
  for (size_t n = 0; n < a->n_node_masks; n++)
    FOR_ITEMS(e, block->rows) of_nodes[n * n_events + e] = 0;
  for (uint32_t u = 0; u < a->n_uses; u++) {
    uint8_t *of_node = of_nodes + a->uses[u].node_mask * n_events;
    const uint8_t *of_line = of_lines + a->uses[u].line * n_events;
    FOR_ITEMS(e, block->rows) of_node[e] |= of_line[e];
  }
}
NAMED_KERNEL(stream_scale, make_masks, ScaleArgs, 64, 0)

DEVICE void decide_events(const DecideArgs *a, Block *block) {
  FOR_ITEMS(e, block->rows) decide_event(a, block->first_row + e);
}
NAMED_KERNEL(stream_decide, decide_events, DecideArgs, 64, 0)

#ifdef ROSSI_HOST
void launch_scales(Step *step, ScaleArgs *args) {
  LAUNCH_FLAT(step, make_masks, args, step_events(step));
}
void launch_decisions(Step *step, DecideArgs *args) {
  LAUNCH_FLAT(step, decide_events, args, step_events(step));
}
#endif
