/* A snapshot in Prometheus's text format. */
#include "host/monitor/server.h"

#include <string.h>

/* `key` is in the snapshot's `part`. With a `label` it holds an object, which gives a sample for
 * each of its members. A name that ends in _total is a counter. */
static const struct {
  const char *name, *part, *key, *label, *help;
} metrics[] = {
    {"events_in_total", "status", "events_in", NULL, "Events triggered"},
    {"events_accepted_total", "status", "events_accepted", NULL, "Events accepted"},
    {"events_rejected_total", "status", "events_rejected", NULL, "Events rejected"},
    {"events_flagged_total", "status", "events_flagged", NULL, "Events that could not be judged"},
    {"events_degraded_total", "status", "events_degraded", NULL,
     "Events judged with data left out"},
    {"line_accepted_total", "status", "lines", "line", "Events accepted by a line"},
    {"flags_total", "status", "flags", "flag", "Flagged events by reason"},
    {"odin_sync_errors_total", "status", "odin_sync_errors", NULL,
     "Events flagged for ODIN's synchronisation error"},
    {"absent_total", "status", "absent", "detector", "Events without banks of a detector"},
    {"rows_total", "status", "counts", "table", "Hits, tracks and vertices reconstructed"},
    {"input_faults_total", "status", "damage", NULL, "Faults of the input"},
    {"splits_total", "status", "splits", NULL, "Slices halved for lack of memory"},
    {"input_bytes_total", "status", "bytes_in", NULL, "Bytes received"},
    {"output_bytes_total", "status", "bytes_out", NULL, "Bytes written"},
    {"batches_acknowledged_total", "status", "batches_acknowledged", NULL, "Batches finished"},
    {"refused_messages_total", "status", "refused_messages", NULL, "Messages refused"},
    {"running_seconds_total", "status", "running_seconds", NULL, "Time in RUNNING"},
    {"dead_seconds_total", "status", "dead_seconds", NULL, "Time without credit to give"},
    {"batches_held", "status", "batches_held", NULL, "Batches in hand"},
    {"pool_peak_bytes", "status", "peak_pool_bytes", NULL, "The most that a pool had to hold"},
    {"run", "status", "run", NULL, "The run of the latest batch"},
    {"error_banks_total", "run", "error_banks", "source", "Error banks in this run, by source ID"},
    {"counter_total", "run", "counters", "counter", "The algorithms' counters, in this run"},
};

static void print_label(Buffer *text, char before, const char *label, const char *of) {
  buffer_printf(text, "%c%s=\"", before, label);
  for (; *of; of++)
    buffer_printf(text, *of == '\n' ? "\\n" : *of == '"' || *of == '\\' ? "\\%c" : "%c", *of);
  buffer_printf(text, "\"");
}

static void print_sample(Buffer *text, const char *name, const char *label, const char *of,
                         double value) {
  buffer_printf(text, "rossi_%s", name);
  if (label) print_label(text, '{', label, of);
  buffer_printf(text, "%s %.17g\n", label ? "}" : "", value);
}

static void print_heading(Buffer *text, const char *name, const char *help) {
  buffer_printf(text, "# HELP rossi_%s %s.\n# TYPE rossi_%s %s\n", name, help, name,
                strstr(name, "_total") ? "counter" : "gauge");
}

static void print_alarms(Buffer *text, json_t *alarms) {
  size_t index, standing = 0;
  bool collapsed = false;
  json_t *alarm;
  print_heading(text, "alarm", "1 while an alarm stands, and 0 once it has cleared");
  json_array_foreach(alarms, index, alarm) {
    const char *kind = json_string_value(json_object_get(alarm, "kind"));
    const bool active = json_is_true(json_object_get(alarm, "active"));
    buffer_printf(text, "rossi_alarm");
    print_label(text, '{', "kind", kind);
    print_label(text, ',', "subject", json_string_value(json_object_get(alarm, "subject")));
    buffer_printf(text, "} %d\n", active);
    standing += active;
    collapsed |= active && strcmp(kind, "collapse") == 0;
  }
  print_heading(text, "alarms", "Alarms that stand");
  print_sample(text, "alarms", NULL, NULL, (double)standing);
  print_heading(text, "collapsed", "Whether the reconstruction finds far too little");
  print_sample(text, "collapsed", NULL, NULL, collapsed);
}

void print_metrics(Buffer *text, json_t *snapshot) {
  const char *state =
      json_string_value(json_object_get(json_object_get(snapshot, "status"), "state"));
  print_heading(text, "state", "The state of run control");
  if (state) print_sample(text, "state", "state", state, 1);
  print_alarms(text, json_object_get(json_object_get(snapshot, "status"), "alarms"));
  for (size_t m = 0; m < COUNT_OF(metrics); m++) {
    json_t *value = json_object_get(json_object_get(snapshot, metrics[m].part), metrics[m].key),
           *member;
    const char *key;
    print_heading(text, metrics[m].name, metrics[m].help);
    if (json_is_number(value))
      print_sample(text, metrics[m].name, NULL, NULL, json_number_value(value));
    json_object_foreach(value, key, member)
      print_sample(text, metrics[m].name, metrics[m].label, key, json_number_value(member));
  }
}
