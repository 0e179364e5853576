/* What a call is given and what it gives back, by name. CLASS's patched files may include this. */
#ifndef EXCHANGE_H
#define EXCHANGE_H
#ifdef __cplusplus
extern "C" {
#endif

/* `values` runs row by row. For a look-up, the first column is x and increases. */
struct table {
  char name[48];
  int rows, columns, used;
  double *values, *curvature;
  int last_row;
};

/* NULL if the call has no such table. This compares names, so keep the result. A table that nothing asks for
 * makes the call a refusal. */
struct table *find_table(const char *name);

/* The columns after the first, at x, by cubic splines. Beyond its ends a table keeps its last values. */
void look_up(struct table *table, double x, double *row);

void write_number(const char *name, double value);
void write_vector(const char *name, const double *values, int size);
void write_matrix(const char *name, const double *values, int rows, int columns);

/* Unless `status` is CLASS's success, which is zero, end the process with a refusal that says `message`. */
void require(int status, const char *message);

#ifdef __cplusplus
}
#endif
#endif
