/* The constants that govern recombination, and reionisation, as functions of redshift.
 *
 *   constants          ln(1+z), m_e and alpha over today's values
 *   ionised_fraction   z, the ionised fraction of hydrogen
 */
#include "driver.h"
#include "thermal.h"

static struct table *constants, *ionised;

void tabulated_constants(double z, double *alpha, double *me) {
  double row[2];
  if (!constants) return;
  look_up(constants, log1p(z), row);
  *me = row[0];
  *alpha = row[1];
}

double ionised_fraction(double z, double usual) {
  if (ionised) look_up(ionised, z, &usual);
  return fmax(usual, 0.);
}

double start_of_reionisation(double usual) { return ionised ? ionised->values[2 * (ionised->rows - 1)] : usual; }

AFTER(INPUT) {
  constants = find_table("constants");
  ionised = find_table("ionised_fraction");
}
