/* CLASS finds z from tau, the background from ln a and the thermal history from z, each by a search. Here the
 * leading bits of tau name a cell, which holds a cubic for every quantity. A cell is filled when it is first
 * needed. If a cubic does not follow it, it is split by the next bits, and in the end left to CLASS. */
#include "driver.h"
#include "medium.h"

/* Of a double's 52 bits below the exponent, FIRST_SHIFT are left for the place in a cell. 128 octaves wrap around. */
enum { FIRST_SHIFT = 46, SPLIT_BITS = 2, LAST_SHIFT = 38, CELLS = 128 << (52 - FIRST_SHIFT), MOST_COLUMNS = 256 };
static const double TOLERANCE = 1e-5;

typedef Lanes Cubics[4];
struct cell {
  Cubics *cubics;
  struct cell *parts;
};
static struct cell cells[CELLS];

static void ask_class(double tau, double *background, double *thermal) {
  static int last_background, last_thermal;
  require(background_at_tau(&ba, tau, normal_info, inter_closeby, &last_background, background), ba.error_message);
  double z = 1. / background[ba.index_bg_a] - 1.;
  require(thermodynamics_at_z(&ba, &th, z, inter_closeby, &last_thermal, background, thermal), th.error_message);
}

/* The last vector of a row overlaps the one before, so that none is written past its end. */
#define EACH_VECTOR(size) for (int next = 0, first; first = MIN(next, (size) - LANES), next < (size); next += LANES)

static Cubics *fit_cubics(uint64_t cell, int shift) {
  union { uint64_t bits; double tau; } start = {cell << shift}, end = {(cell + 1) << shift};
  int sizes[] = {ba.bg_size_normal, th.th_size}, count = 0;
  if (start.tau < ba.tau_table[0] || end.tau >= ba.conformal_age) return NULL;
  const double places[] = {0., 0.25, 0.75, 1., 0.5};
  double y[5][2][MOST_COLUMNS] = {0.};
  for (int n = 0; n < 5; n++) ask_class(start.tau + places[n] * (end.tau - start.tau), y[n][0], y[n][1]);
  Cubics *cubics = aligned_alloc(sizeof(Lanes), ((sizes[0] + sizes[1]) / LANES + 2) * sizeof *cubics);
  for (int part = 0; part < 2; part++) EACH_VECTOR(sizes[part]) {
    EACH_LANE {
      int i = first + lane;
      double y0 = y[0][part][i], y1 = y[1][part][i] - y0, y2 = y[2][part][i] - y0, y3 = y[3][part][i] - y0;
      double c[] = {y0, (24. * y1 - 8. * y2 + 3. * y3) / 3., (-56. * y1 + 40. * y2 - 16. * y3) / 3., (32. * (y1 - y2) + 16. * y3) / 3.};
      double error = c[0] + c[1] / 2. + c[2] / 4. + c[3] / 8. - y[4][part][i];
      if ((part == 0 || i == th.index_th_dkappa) && !(fabs(error) <= TOLERANCE * (fabs(y0) + fabs(y3)))) {
        free(cubics);
        return NULL;
      }
      for (int n = 0; n < 4; n++) cubics[count][n][lane] = c[n];
    }
    count++;
  }
  return cubics;
}

VECTORISED void medium_at(double tau, double *background, double *thermal) {
  union { double tau; uint64_t bits; } time = {tau};
  int shift = FIRST_SHIFT;
  struct cell *cell = cells + (time.bits >> shift) % CELLS;
  while (!cell->cubics) {
    if (stock || (cell->parts && shift == LAST_SHIFT)) {
      ask_class(tau, background, thermal);
      return;
    }
    if (cell->parts) cell = cell->parts + (time.bits >> (shift -= SPLIT_BITS)) % (1 << SPLIT_BITS);
    else if (!(cell->cubics = fit_cubics(time.bits >> shift, shift))) cell->parts = calloc(1 << SPLIT_BITS, sizeof *cell);
  }
  const Cubics *c = cell->cubics;
  const double u = (int64_t)(time.bits << (64 - shift) >> 1) * 0x1p-63, u2 = u * u;
  double *rows[] = {background, thermal};
  const int sizes[] = {ba.bg_size_normal, th.th_size};
  for (int part = 0; part < 2; part++) EACH_VECTOR(sizes[part]) {
    *(Lanes *)(rows[part] + first) = (*c)[0] + u * (*c)[1] + u2 * ((*c)[2] + u * (*c)[3]);
    c++;
  }
}

void medium_at_source(int index_tau, double *background, double *thermal) {
  static double *rows;
  const int size = ba.bg_size_normal + th.th_size;
  if (!rows) {
    rows = calloc(pt.tau_size * size, sizeof *rows);
    for (int i = 0; i < pt.tau_size; i++) ask_class(pt.tau_sampling[i], rows + i * size, rows + i * size + ba.bg_size_normal);
  }
  memcpy(background, rows + index_tau * size, ba.bg_size_normal * sizeof *rows);
  memcpy(thermal, rows + index_tau * size + ba.bg_size_normal, th.th_size * sizeof *rows);
}
