/* A law of gravity. With Phi_E and Psi_E the potentials that Einstein's equations give for the same matter,
 *
 *   Psi = mu Psi_E,   Phi = nu Phi_E,   nu = 2 Sigma - mu.
 *
 * Then alpha = (eta - Phi)/aH and alpha' = Psi - aH alpha, and the time derivative of the second equation takes the
 * place of the momentum constraint (Hojjati, Pogosian and Zhao 2011). All is written as a change to Einstein's
 * metric, so it holds in curved space and for any of CLASS's species, and mu = nu = 1 changes nothing.
 *
 *   gravity_mu, gravity_nu   ln k, and a column for each time
 *   gravity_times            one row: ln a of the first column. The rest follow evenly, up to today
 */
#include "driver.h"
#include "gravity.h"

enum { MU, NU, FUNCTIONS };
static struct table *tables[FUNCTIONS];
static double *histories[FUNCTIONS], first_a = INFINITY, first_time, time_step;
static int times;

/* One more value at each end continues the parabola through the last three. */
static void read_mode(double k) {
  static double last_k;
  for (int n = 0; k != last_k && n < FUNCTIONS; n++) {
    double *f = histories[n], *end = f + times;
    look_up(tables[n], log(k), f);
    f[-1] = 3. * (f[0] - f[1]) + f[2];
    end[0] = 3. * (end[-1] - end[-2]) + end[-3];
  }
  last_k = k;
}

/* Catmull and Rom's cubic, whose slope in ln a is continuous. */
static double interpolate(const double *history, double place, double *slope) {
  int i = MIN((int)place, times - 2);
  const double *f = history + i, u = place - i, left = (f[1] - f[-1]) / 2., right = (f[2] - f[0]) / 2.;
  double third = left + right - 2. * (f[1] - f[0]), second = f[1] - f[0] - left - third;
  *slope = (left + u * (2. * second + 3. * u * third)) / time_step;
  return f[0] + u * (left + u * (second + u * third));
}

void modify_metric(double k, const double *y, struct perturbations_workspace *ppw) {
  const double *background = ppw->pvecback, a = background[ba.index_bg_a];
  if (a <= first_a) return;
  read_mode(k);
  double *metric = ppw->pvecmetric, place = (log(a) - first_time) / time_step, mu_slope, nu_slope;
  const double mu = interpolate(histories[MU], place, &mu_slope), nu = interpolate(histories[NU], place, &nu_slope);
  const double k2 = k * k, s2 = 1. - 3. * ba.K / k2, aH = a * background[ba.index_bg_H];
  const double aH_prime_less_square = a * background[ba.index_bg_H_prime], alpha = metric[ppw->index_mt_alpha];
  const double phi = y[ppw->pv->index_pt_eta] - aH * alpha, psi = metric[ppw->index_mt_alpha_prime] + aH * alpha;
  const double phi_prime = metric[ppw->index_mt_eta_prime] - aH * psi - aH_prime_less_square * alpha;
  const double d_alpha = (1. - nu) * phi / aH, d_psi = (mu - 1.) * psi;

  /* rho + p of the species whose density follows h'. That of streaming radiation does not, nor that of PPF. */
  const int streaming = ppw->approx[ppw->index_ap_rsa] == rsa_on;
  double enthalpy = ppw->rho_plus_p_tot, d_Gamma_prime = 0.;
  if (streaming) enthalpy -= 4. / 3. * (background[ba.index_bg_rho_g] + (ba.has_ur ? background[ba.index_bg_rho_ur] : 0.));
  if (ba.has_fld && ba.use_ppf) {
    double fluid = background[ba.index_bg_rho_fld] * (1. + background[ba.index_bg_w_fld]);
    double sound = pow(ba.c_gamma_over_c_fld * k / aH, 2) * ba.cs2_fld;
    enthalpy -= fluid;
    if (sound <= pr.c_gamma_k_H_square_max) d_Gamma_prime = 1.5 * a * a * fluid * d_alpha / (1. + sound);
    ppw->Gamma_prime_fld += d_Gamma_prime;
  }
  const double response = 1.5 * a * a * enthalpy * nu / s2;
  const double d_eta_prime = (aH * (nu_slope * phi + d_psi) + (nu - 1.) * phi_prime + nu * d_Gamma_prime +
                              (response + aH_prime_less_square) * d_alpha) / (1. + 3. * response / k2);
  const double d_h_prime = 2. * k2 * d_alpha - 6. * d_eta_prime, d_alpha_prime = d_psi - aH * d_alpha;
  metric[ppw->index_mt_alpha] += d_alpha;
  metric[ppw->index_mt_alpha_prime] += d_alpha_prime;
  metric[ppw->index_mt_eta_prime] += d_eta_prime;
  metric[ppw->index_mt_h_prime] += d_h_prime;
  if (streaming) {
    ppw->rsa_delta_g -= 4. * d_alpha_prime;
    ppw->rsa_theta_g -= d_h_prime / 2.;
  }
}

AFTER(INPUT) {
  const struct table *start = find_table("gravity_times");
  if (!start) return;
  tables[MU] = find_table("gravity_mu"), tables[NU] = find_table("gravity_nu");
  require(!tables[MU] || !tables[NU] || pt.gauge != synchronous, "a law of gravity needs its tables, and the synchronous gauge");
  times = tables[MU]->columns - 1;
  first_time = start->values[0], first_a = exp(first_time), time_step = -first_time / (times - 1);
  for (int n = 0; n < FUNCTIONS; n++) histories[n] = (double *)malloc((times + 2) * sizeof(double)) + 1;
}
