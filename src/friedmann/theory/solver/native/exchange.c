/* Named arrays, on standard input and output. Each is a header and then its doubles, row by row. */
#include "driver.h"

enum { REFUSED = 3, MOST_TABLES = 256 };

struct header {
  char name[48];
  int64_t rank, rows, columns;
};

static struct table tables[MOST_TABLES];
static int table_count;
static FILE *output;

void require(int status, const char *message) {
  if (status == _SUCCESS_) return;
  fputs(message, stderr);
  _exit(REFUSED);
}

void open_exchange(void) {
  /* CLASS prints its warnings on standard output, where the numbers go. */
  output = fdopen(dup(STDOUT_FILENO), "wb");
  dup2(STDERR_FILENO, STDOUT_FILENO);
  for (struct header header; fread(&header, sizeof header, 1, stdin);) {
    require(table_count == MOST_TABLES, "too many tables");
    struct table *table = tables + table_count++;
    size_t size = header.rows * header.columns;
    *table = (struct table){.rows = header.rows, .columns = header.columns, .values = malloc(size * sizeof(double))};
    memcpy(table->name, header.name, sizeof header.name - 1);
    if (fread(table->values, sizeof(double), size, stdin) != size) _exit(EXIT_FAILURE);
  }
}

int close_exchange(void) {
  ErrorMsg error;
  for (int i = 0; i < table_count; i++) {
    snprintf(error, sizeof error, "CLASS does not use the table %s", tables[i].name);
    require(!tables[i].used, error);
  }
  return fclose(output) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

struct table *find_table(const char *name) {
  for (struct table *table = tables; table < tables + table_count; table++)
    if (!strcmp(table->name, name)) {
      table->used = _TRUE_;
      return table;
    }
  return NULL;
}

static void prepare_splines(struct table *table) {
  ErrorMsg error;
  double *x = malloc(table->rows * sizeof *x);
  for (int i = 0; i < table->rows; i++) x[i] = table->values[i * table->columns];
  snprintf(error, sizeof error, "the table %s needs three rows, and a first column that increases", table->name);
  for (int i = 1; i < MAX(table->rows, 3); i++) require(i >= table->rows || !(x[i] > x[i - 1]), error);
  table->curvature = malloc(table->rows * table->columns * sizeof(double));
  require(array_spline_table_lines(x, table->rows, table->values, table->columns, table->curvature, _SPLINE_EST_DERIV_, error), error);
  free(x);
}

void look_up(struct table *table, double x, double *restrict row) {
  if (!table->curvature) prepare_splines(table);
  const int n = table->columns;
  const double *values = table->values;
  int low = table->last_row, high = low + 1;
  x = fmin(fmax(x, values[0]), values[(table->rows - 1) * n]);
  /* Integrators ask for nearly the same x again, so the search widens from the last row. */
  for (int step = 1; x < values[low * n]; step *= 2) high = low, low = MAX(low - step, 0);
  for (int step = 1; x > values[high * n]; step *= 2) low = high, high = MIN(high + step, table->rows - 1);
  while (high - low > 1) *(x < values[(low + high) / 2 * n] ? &high : &low) = (low + high) / 2;
  table->last_row = low;
  const double *left = values + low * n, *bend = table->curvature + low * n;
  double h = left[n] - left[0], b = (x - left[0]) / h, a = 1. - b;
  double bend_a = (a * a * a - a) * h * h / 6., bend_b = (b * b * b - b) * h * h / 6.;
  for (int i = 1; i < n; i++) row[i - 1] = a * left[i] + b * left[n + i] + (bend_a * bend[i] + bend_b * bend[n + i]);
}

static void write_array(const char *name, const double *values, int rank, int rows, int columns) {
  struct header header = {.rank = rank, .rows = rows, .columns = columns};
  strncpy(header.name, name, sizeof header.name - 1);
  fwrite(&header, sizeof header, 1, output);
  fwrite(values, sizeof *values, (size_t)rows * columns, output);
}

void write_number(const char *name, double value) { write_array(name, &value, 0, 1, 1); }
void write_vector(const char *name, const double *values, int size) { write_array(name, values, 1, size, 1); }
void write_matrix(const char *name, const double *values, int rows, int columns) { write_array(name, values, 2, rows, columns); }
