#include "main/trigger/consumers.h"

#include "main/cli/access_options.h"

#include <stdlib.h>

static uint32_t count_records(const Buffer *records) {
  uint32_t count = 0;
  for (size_t at = 0; at < records->size; at += load_u32(records->data + at)) count++;
  return count;
}

void consign(Sender *sender, const Job *job) {
  Consignment *consignment = allocate(1, sizeof *consignment);
  *consignment = (Consignment){{segment_create(job->records.size, false), job->records.size,
                                .n_events = count_records(&job->records)},
                               job->origin};
  memcpy(consignment->parcel.segment->bytes, job->records.data, job->records.size);
  sender_post(sender, &consignment->parcel);
}

void consignment_free(Parcel *parcel) {
  segment_release(parcel->segment);
  free(parcel);
}

static void take_back(Parcel *parcel, const char *failure, void *context) {
  (void)failure, (void)context;
  consignment_free(parcel);
}

static void serve_until(Sender *sender, bool acknowledged) {
  const SenderCounts *counts = sender_counts(sender);
  zmq_pollitem_t item = sender_item(sender);
  for (sender_serve(sender); counts->waiting || (acknowledged && counts->under_way);
       sender_serve(sender))
    zmq_poll(&item, 1, SENDER_PATIENCE_MS);
}

static bool write_job(Sink *sink, const Job *job, Error *error) {
  ConsumerSink *consumers = (ConsumerSink *)sink;
  if (job->records.size) consign(consumers->sender, job);
  serve_until(consumers->sender, false);
  return consumers->next->write(consumers->next, job, error);
}

bool consumer_sink_open(ConsumerSink *consumers, const char *endpoint, const Access *access,
                        Sink *next, Error *error) {
  *consumers = (ConsumerSink){.sink = {.write = write_job}, .next = next};
  return check_keys(access, (Texts){0}, 0, error) &&
         (consumers->network = network_open(access, complain, error)) &&
         (consumers->sender = sender_open(consumers->network, endpoint, 0, take_back, NULL, error));
}

void consumer_sink_finish(ConsumerSink *consumers) {
  if (consumers->sender) serve_until(consumers->sender, true);
}

void consumer_sink_close(ConsumerSink *consumers) {
  sender_close(consumers->sender);
  network_close(consumers->network);
}
