/* CLASS's dark matter that scatters on baryons, with the approximations of every other call. */
#include "driver.h"
#include "medium.h"
#include "scattering.h"

static const double MOST_RELAXATIONS = 1500.;

static double relaxations(double tau) {
  double background[ba.bg_size], thermal[th.th_size];
  medium_at(tau, background, thermal);
  return tau * thermal[th.index_th_R_idm_b];
}

int scattering_is_stiff(double tau_start, double tau_end) {
  return th.has_idm_b && fmax(relaxations(tau_start), relaxations(tau_end)) > MOST_RELAXATIONS;
}

/* CLASS would drop to first-order tight coupling, which moves EE by 2.6% however small the cross-section. The
 * drag is a first-order term of the slip, so it holds beside the second-order terms too. */
AFTER(INPUT) {
  if (!(th.cross_idm_b > 0.)) return;
  pr.tight_coupling_approximation = compromise_CLASS;
  pr.evolver = rkdp45;
}
