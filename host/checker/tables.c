/* Prints the figures. A row is named by its JSON key, and left out if nothing entered it. */
#include "host/checker/checker.h"

#include <stdio.h>

enum { NAME_WIDTH = 26, PERCENT = 100, MICRONS_PER_MM = 1000 };

static double number(const json_t *object, const char *key) {
  return json_number_value(json_object_get(object, key));
}

static void print_counts(Buffer *text, const char *name, const json_t *share) {
  buffer_printf(text, "  %-*s %7.0f / %-7.0f %6.2f%%", NAME_WIDTH, name, number(share, "count"),
                number(share, "total"), PERCENT * number(share, "rate"));
}

/* Every member of `figures` that is a count out of a total. */
static void print_shares(Buffer *text, json_t *figures) {
  const char *key;
  json_t *share;
  json_object_foreach(figures, key, share) {
    if (number(share, "total") == 0) continue;
    print_counts(text, key, share);
    buffer_printf(text, "\n");
  }
}

static void print_categories(Buffer *text, json_t *categories) {
  buffer_printf(text, "  %-*s %7s   %-4s %10s %8s %8s %8s\n", NAME_WIDTH, "", "found", "of",
                "efficiency", "clones", "purity", "hit eff.");
  const char *key;
  json_t *category;
  json_object_foreach(categories, key, category) {
    const json_t *efficiency = json_object_get(category, "efficiency");
    if (number(efficiency, "total") == 0) continue;
    print_counts(text, key, efficiency);
    buffer_printf(text, " %7.2f%% %7.2f%% %7.2f%%\n",
                  PERCENT * number(json_object_get(category, "clones"), "rate"),
                  PERCENT * number(category, "purity"),
                  PERCENT * number(category, "hit_efficiency"));
  }
}

/* A line that gives one statistic of each distribution in `group` that has entries. */
static void print_statistic(Buffer *text, const char *name, json_t *group, const char *statistic,
                            double scale, int decimals) {
  const size_t start = text->size;
  const char *key;
  json_t *distribution;
  json_object_foreach(group, key, distribution) {
    if (number(distribution, "entries") == 0) continue;
    if (text->size == start) buffer_printf(text, "  %-*s", NAME_WIDTH, name);
    buffer_printf(text, "   %s %.*f", key, decimals, scale * number(distribution, statistic));
  }
  if (text->size > start) buffer_printf(text, "\n");
}

static void print_tracks(Buffer *text, const char *kind, json_t *figures) {
  buffer_printf(text, "\nTracks: %s\n", kind);
  print_categories(text, json_object_get(figures, "categories"));
  print_shares(text, figures);
  const json_t *momentum = json_object_get(figures, "momentum");
  if (number(momentum, "entries") > 0)
    buffer_printf(text, "  %-*s   %.3f%%\n", NAME_WIDTH, "median |dp/p|",
                  PERCENT * number(momentum, "median_abs"));
  print_statistic(text, "pull width", json_object_get(figures, "pulls"), "width", 1, 2);
  size_t index;
  json_t *bin;
  json_array_foreach(json_object_get(figures, "ip"), index, bin) {
    char name[64];
    snprintf(name, sizeof name, "IP (um), pT from %.0f MeV", number(bin, "min_pt"));
    print_statistic(text, name, bin, "width", MICRONS_PER_MM, 1);
  }
}

static void print_section(Buffer *text, const char *title, json_t *figures) {
  if (!figures) return;
  buffer_printf(text, "\n%s\n", title);
  print_shares(text, figures);
  print_statistic(text, "resolution (um)", json_object_get(figures, "residuals"), "width",
                  MICRONS_PER_MM, 1);
  print_statistic(text, "pull width", json_object_get(figures, "pulls"), "width", 1, 2);
}

void checker_print(const Checker *checker, Buffer *text) {
  json_t *figures = checker_json(checker);
  const double without_truth = number(figures, "events_without_truth");
  const double old = number(figures, "events_with_old_lhcbids");
  buffer_printf(text, "Compared with the truth: %.0f events\n",
                number(figures, "events") - without_truth);
  if (without_truth > 0) buffer_printf(text, "%.0f events have no truth banks\n", without_truth);
  if (old > 0)
    buffer_printf(text, "Tracks are not checked in %.0f events, whose truth has the old LHCbIDs\n",
                  old);
  const char *kind;
  json_t *tracks;
  json_object_foreach(json_object_get(figures, "tracks"), kind, tracks)
    print_tracks(text, kind, tracks);
  print_section(text, "Primary vertices", json_object_get(figures, "pvs"));
  print_section(text, "Muon identification", json_object_get(figures, "muon_id"));
  print_section(text, "Electron identification", json_object_get(figures, "electron_id"));
  json_decref(figures);
}
