/* A table is refused with its line or byte, or holds only what its columns allow and reads back
 * from what Rossi prints. The same bytes are also read as raw doubles. */
#include "plugins/tool/numbers.h"
#include "test/fuzz/fuzz.h"

#include <math.h>
#include <string.h>

static const NumberColumn COLUMNS[] = {
    {.name = "x", .min = -1e30, .max = 1e30},
    {.name = "layer", .min = 0, .max = 1000, .whole = true},
    {.name = "weight", .min = 0, .max = 1e6, .optional = true, .absent = 1},
    {0},
};
static const WantedColumns WANTED = {.columns = COLUMNS};

static void check_cells(const Numbers *numbers) {
  REQUIRE(numbers->cells.size == numbers->rows * numbers->columns * sizeof(double));
  for (size_t row = 0; row < numbers->rows; row++)
    for (size_t c = 0; c < numbers->columns; c++) {
      const double cell = numbers_row(numbers, row)[c];
      REQUIRE(cell >= COLUMNS[c].min && cell <= COLUMNS[c].max);
      REQUIRE(!COLUMNS[c].whole || cell == floor(cell));
      REQUIRE(numbers->present >> c & 1 || (COLUMNS[c].optional && cell == COLUMNS[c].absent));
    }
}

static void check_reads_back(const Numbers *numbers) {
  Buffer text = {0};
  for (size_t row = 0; row < numbers->rows; row++)
    numbers_print_row(&text, numbers_row(numbers, row), numbers->columns);
  Numbers again;
  Error error;
  REQUIRE(numbers_from_text(&text, WANTED, &again, &error) && again.rows == numbers->rows);
  for (size_t i = 0; i < numbers->rows * numbers->columns; i++) {
    const double cell = numbers_row(numbers, 0)[i];
    REQUIRE(fabs(numbers_row(&again, 0)[i] - cell) <= 1e-8 * fabs(cell) + 1e-320);
  }
  buffer_free(&again.cells);
  buffer_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Numbers numbers;
  Error error;
  Buffer file = {0};
  buffer_append(&file, data, size);
  if (numbers_from_text(&file, WANTED, &numbers, &error)) {
    check_cells(&numbers);
    check_reads_back(&numbers);
  } else {
    REQUIRE(strstr(error.message, "line ") == error.message || strstr(error.message, "byte "));
  }
  buffer_free(&numbers.cells);
  file.size = 0;
  buffer_append(&file, data, size);
  if (numbers_from_raw(&file, COLUMNS, &numbers, &error)) {
    REQUIRE(numbers.cells.size == size);
    check_cells(&numbers);
  }
  buffer_free(&numbers.cells);
  buffer_free(&file);
  return 0;
}

void fuzz_make_seeds(Seeds *seeds) {
  seeds_add_text(seeds, "1.5,2,3\n-0.25,7,1e-3\n");
  seeds_add_text(seeds, "\xEF\xBB\xBF# hits\r\nLayer;note;\"x\"\r\n;;\r\n3;\"a;b\";1,25\r\n");
  seeds_add_text(seeds, "# layer\tx\n0\t1e20\n");
  seeds_add_text(seeds, "  0.123456789   4  \r\r5 6");
  const double row[] = {-1.5, 2, 3};
  seeds_add(seeds, row, sizeof row);
}
