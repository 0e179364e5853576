/* The tables of a call, read from standard input and interpolated for the patched lines of CLASS. */
#include "driver.h"
#include "tables.h"

enum { COLUMNS = 3 };

/* Rows of x and three values, with x increasing. Beyond its ends a table keeps its last values. */
struct table {
  int rows;
  double *x, *values, *curvature;
};

enum extra_kind extra_kind;
static struct table component, potential, primordial;
static struct background *background;

static double read_number(void) {
  double number;
  if (fread(&number, sizeof number, 1, stdin) != 1) _exit(EXIT_FAILURE);
  return number;
}

static struct table read_table(void) {
  ErrorMsg error;
  int rows = read_number();
  size_t size = rows * sizeof(double);
  struct table t = {rows, malloc(size), malloc(COLUMNS * size), malloc(COLUMNS * size)};
  for (int i = 0; i < rows; i++) {
    t.x[i] = read_number();
    for (int j = 0; j < COLUMNS; j++) t.values[i * COLUMNS + j] = read_number();
  }
  if (rows) require(array_spline_table_lines(t.x, rows, t.values, COLUMNS, t.curvature, _SPLINE_EST_DERIV_, error), error);
  return t;
}

static void look_up(const struct table *t, double x, double *row) {
  ErrorMsg error;
  int index;
  x = fmin(fmax(x, t->x[0]), t->x[t->rows - 1]);
  require(array_interpolate_spline(t->x, t->rows, t->values, t->curvature, COLUMNS, x, &index, row, COLUMNS, error), error);
}

struct extra_state extra_at(double a) {
  double row[COLUMNS];
  look_up(&component, a > 0. ? log(a) : -INFINITY, row);
  return (struct extra_state){row[0], row[1], row[2]};
}

double potential_at(double phi, int order) {
  double row[COLUMNS];
  look_up(&potential, phi, row);
  return row[order];
}

double primordial_ratio_at(double k) {
  double row[COLUMNS] = {1.};
  if (primordial.rows) look_up(&primordial, log(k), row);
  return fmax(row[0], 1e-20); /* CLASS takes its logarithm */
}

/* HMcode's growth has no radiation, so dark energy before z = 49 would count for far too much in it. There
 * the density is held: what happened earlier is in the linear spectrum already. */
struct extra_state late_dark_energy_at(double a) {
  double late = fmin(fmax(a, 0.02), 1.);
  struct extra_state sum = {background->Omega0_lambda, -background->Omega0_lambda};
  if (extra_kind != extra_none) {
    sum.rho += extra_at(late).rho;
    sum.p += extra_at(late).p;
  }
  if (background->has_scf) {
    double row[background->bg_size], critical = pow(background->H0, 2);
    int index;
    require(background_at_z(background, 1. / late - 1., long_info, inter_normal, &index, row), background->error_message);
    sum.rho += row[background->index_bg_rho_scf] / critical;
    sum.p += row[background->index_bg_p_scf] / critical;
  }
  if (a < late) sum.p = -sum.rho;
  return sum;
}

void read_tables(struct background *ba) {
  background = ba;
  extra_kind = read_number();
  double phi_start = read_number(), field_today = read_number();
  component = read_table();
  potential = read_table();
  primordial = read_table();

  /* Lambda closes the budget. */
  if (extra_kind != extra_none) ba->Omega0_lambda -= extra_at(1.).rho;
  if (extra_kind == extra_ppf) ba->Omega0_fld = extra_at(1.).rho;
  if (potential.rows) {
    ba->Omega0_lambda -= field_today;
    ba->Omega0_scf = 1.; /* only a switch: the density follows from the potential */
    ba->scf_parameters = calloc(1, sizeof(double));
    ba->attractor_ic_scf = _FALSE_;
    ba->phi_ini_scf = phi_start;
    ba->phi_prime_ini_scf = 0.;
  }
}
