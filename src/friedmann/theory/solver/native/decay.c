/* Switches on CLASS's decaying dark matter, without its search for the budget.
 *
 *   decay   one row: the density that there would be today without decay, the true density with the products'
 *           (both over the critical density), and the rate in 1/Mpc
 */
#include "driver.h"
#include "decay.h"

/* The products hold about a Gamma/k of the decaying matter's fluctuation: all else has streamed away. */
static const double LEAST_K = 0.1, RECOMBINATION = 1089.;

int products_stream(double k, const struct perturbations_workspace *ppw) {
  return ba.has_dr && !stock && k > LEAST_K && ppw->approx[ppw->index_ap_rsa] == rsa_on;
}

/* The flow that keeps them uniform, as they are made and compressed. */
double streaming_momentum(const double *y, const struct perturbations_workspace *ppw) {
  const double *background = ppw->pvecback;
  double made = background[ba.index_bg_a] * ba.Gamma_dcdm * background[ba.index_bg_rho_dcdm];
  return made * y[ppw->pv->index_pt_delta_dcdm] - 2. / 3. * background[ba.index_bg_rho_dr] * ppw->pvecmetric[ppw->index_mt_h_prime];
}

AFTER(INPUT) {
  const struct table *decay = find_table("decay");
  if (!decay) return;
  ba.Omega_ini_dcdm = decay->values[0];
  ba.Omega0_lambda -= ba.Omega0_dcdmdr = decay->values[1];
  ba.Gamma_dcdm = decay->values[2];
}

/* HyRec's corrections take the matter's density, which must be that of its own time. */
AFTER(BACKGROUND) {
  double row[ba.bg_size];
  int index;
  if (!ba.has_dcdm) return;
  require(background_at_z(&ba, RECOMBINATION, normal_info, inter_normal, &index, row), ba.error_message);
  ba.Omega0_nfsm += row[ba.index_bg_rho_dcdm] / pow(1. + RECOMBINATION, 3) / pow(ba.H0, 2) - ba.Omega0_dcdm;
}
