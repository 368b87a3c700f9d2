/* The columns that `rossi clue` chooses are distinct, and hold only what the kernels can take. The
 * first line of an input has the options: columns, layer, weight, period and scale, with '|'. */
#include "plugins/clue/columns.h"
#include "test/fuzz/fuzz.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static const char *next_option(char **options) {
  const char *option = strsep(options, "|");
  return option && *option ? option : NULL;
}

static void check_points(const PointColumns *chosen, const Numbers *numbers) {
  REQUIRE(chosen->dimensions >= 1 && chosen->dimensions <= CLUE_MAX_DIMENSIONS);
  for (size_t c = 0; c < numbers->columns; c++)
    for (size_t other = 0; other < c; other++)
      REQUIRE(strcasecmp(chosen->columns[c].name, chosen->columns[other].name) != 0);
  for (size_t p = 0; p < numbers->rows; p++) {
    const double *row = numbers_row(numbers, p), layer = layer_of(chosen, row);
    REQUIRE(layer >= 0 && layer <= CLUE_MAX_LAYER && layer == floor(layer));
    REQUIRE((float)fabs(weight_of(chosen, row)) <= CLUE_MAX_VALUE);
    for (int d = 0; d < chosen->dimensions; d++) {
      REQUIRE(numbers->present >> d & 1);
      REQUIRE((float)fabs(row[d] * chosen->scale[d]) <= CLUE_MAX_VALUE);
      REQUIRE((float)(chosen->period[d] * chosen->scale[d]) <= CLUE_MAX_VALUE);
    }
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const uint8_t *end = memchr(data, '\n', size);
  if (!end) return 0;
  Buffer first_line = {0}, file = {0};
  buffer_printf(&first_line, "%.*s", (int)(end - data), (const char *)data);
  buffer_append(&file, end + 1, size - (size_t)(end + 1 - data));

  char *options = (char *)first_line.data;
  PointColumns chosen = {.coordinates = next_option(&options)};
  chosen.layer_name = next_option(&options);
  chosen.weight_name = next_option(&options);
  const char *period = next_option(&options), *scale = next_option(&options);
  chosen.periods = (ByColumn){&period, period != NULL};
  chosen.scales = (ByColumn){&scale, scale != NULL};
  chosen.given_dimensions = options ? strlen(options) % (CLUE_MAX_DIMENSIONS + 1) : 0;

  Numbers numbers = {0};
  Error error;
  if (begin_point_columns(&chosen, false, &error)) {
    const WantedColumns wanted = {chosen.columns, choose_point_columns, &chosen};
    if (!numbers_from_text(&file, wanted, &numbers, &error))
      REQUIRE(strstr(error.message, "line ") == error.message || strstr(error.message, "byte "));
    else if (numbers.rows)
      check_points(&chosen, &numbers);
  }
  buffer_free(&numbers.cells);
  buffer_free(&file);
  buffer_free(&first_line);
  return 0;
}

void fuzz_make_seeds(Seeds *seeds) {
  seeds_add_text(seeds, "\n1.5,2,3,4\n");
  seeds_add_text(seeds, "\nx,y,z,layer,weight\n1,2,3,4,5\n");
  seeds_add_text(seeds, "\n# X;Y;energy\n1,5;2;3\n");
  seeds_add_text(seeds, "|||x1=6.28|x9=1e3\nx0,x1,x2,x3,x4,x5,x6,x7,x8,x9\n0,1,2,3,4,5,6,7,8,9\n");
  seeds_add_text(seeds, "eta, phi|plane|e|phi=360|eta=2\ne,phi,plane,eta\n1,2,3,4\n");
  seeds_add_text(seeds, "|none||||...\n1 2 3 4\n");
}
