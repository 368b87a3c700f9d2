#include "stream/bins.h"

#include "device/portable/histogram.h"

#include <stdlib.h>

size_t parameter_bins(const Parameter *parameter) {
  if (parameter->kind == PARAMETER_COUNTER) return 1;
  if (parameter->kind != PARAMETER_HISTOGRAM) return 0;
  return (size_t)parameter->value * (size_t)max_int(parameter->y.bins, 1) + 2;
}

size_t sequence_bins(const Sequence *sequence) {
  size_t count = 0;
  for (const Node *node = sequence->nodes; node < sequence->nodes + sequence->n_nodes; node++)
    for (size_t p = 0; p < node->algorithm->n_parameters; p++)
      count += parameter_bins(&node->algorithm->parameters[p]);
  return count;
}

static void connect(uint8_t *args, const Parameter *parameter, uint32_t *first) {
  if (parameter->kind == PARAMETER_COUNTER) memcpy(args + parameter->offset, &first, sizeof first);
  if (parameter->kind != PARAMETER_HISTOGRAM) return;
  const Histogram histogram = {first, (float)parameter->min,
                               (float)(parameter->value / (parameter->max - parameter->min)),
                               (int)parameter->value};
  if (!parameter->y.bins) {
    memcpy(args + parameter->offset, &histogram, sizeof histogram);
    return;
  }
  const Histogram2d plane = {first,
                             histogram.low,
                             histogram.bins_per_unit,
                             (float)parameter->y.min,
                             (float)(parameter->y.bins / (parameter->y.max - parameter->y.min)),
                             histogram.n_bins,
                             parameter->y.bins};
  memcpy(args + parameter->offset, &plane, sizeof plane);
}

bool bins_open(Bins *bins, const Sequence *sequence, const Arguments *arguments, Backend *backend,
               Error *error) {
  *bins = (Bins){.count = sequence_bins(sequence)};
  if (!bins->count) return true;
  if (!backend->host_memory) bins->on_host = allocate(bins->count, sizeof(uint32_t));
  uint32_t *next = bins->on_device = backend->allocate(backend, bins->count * sizeof *next, error);
  if (!next) return false;
  for (size_t n = 0; n < sequence->n_nodes; n++) {
    const Algorithm *algorithm = sequence->nodes[n].algorithm;
    for (size_t p = 0; p < algorithm->n_parameters; p++) {
      connect(arguments->of_node[n], &algorithm->parameters[p], next);
      next += parameter_bins(&algorithm->parameters[p]);
    }
  }
  return true;
}

void bins_close(Bins *bins, Backend *backend) {
  if (bins->on_device) backend->release(backend, bins->on_device);
  free(bins->on_host);
}

void bins_clear(const Bins *bins, Step *step) {
  if (bins->count && !bins->n_held)
    step_zero(step, bins->on_device, bins->count * sizeof(uint32_t));
}

void bins_download(const Bins *bins, Backend *backend) {
  if (bins->on_host)
    backend->download(backend, bins->on_host, bins->on_device, bins->count * sizeof(uint32_t));
}

void bins_flush(Bins *bins, uint64_t *sums) {
  if (!bins->n_held) return;
  const uint32_t *counts = bins->on_host ? bins->on_host : bins->on_device;
  for (size_t b = 0; b < bins->count; b++) sums[b] += counts[b];
  bins->n_held = 0;
}

void bins_subtract(const Bins *bins, uint64_t *sums) {
  for (size_t b = 0; b < bins->count; b++) sums[b] -= bins->on_device[b];
}
