/* P(k, z), at the redshifts of the table `power_redshifts`. Each matrix has a row for each, along `power_k`:
 *
 *   power_matter, power_cold   ln of the linear spectrum in Mpc^3, of all matter and without neutrinos
 *   power_weyl                 k^2 (Phi + Psi) / 2 over the matter's contrast, in 1/Mpc^2
 *   power_boost                with the table `power_nonlinear`: ln of HMcode 2020 over linear, NaN if too early
 *   power_feedback_0, ...      the same with baryonic feedback, for each log10 T_AGN of the table `power_heating`
 *
 * With the table `sigma8`, the spectra are scaled to it.
 */
#include "driver.h"
#include "hmcode.h"
#include "tables.h"

enum { ORDER = 6 };
/* In 1/Mpc. Up to this, HMcode runs on CLASS's extrapolation of the linear spectrum. */
static const double LAST_K = 100.;

/* ln P at all of CLASS's wavenumbers for each kind of matter, and Weyl's ratio at the first `size`. */
static void linear_at(double z, int size, double log_scale, double **log_power, double *weyl) {
  double log_a[pt.tau_size], weights[ORDER], node[fo.k_size_extra], redshift;
  for (int i = 0; i < pt.tau_size; i++) {
    require(background_z_of_tau(&ba, pt.tau_sampling[i], &redshift), ba.error_message);
    log_a[i] = -log1p(redshift);
  }
  int first = stencil(log_a, pt.tau_size, -log1p(z), ORDER, weights);
  for (int kind = 0; kind < fo.pk_size; kind++)
    for (int n = 0; n < ORDER; n++) {
      require(fourier_pk_linear(&ba, &pt, &pm, &fo, kind, first + n, fo.k_size_extra, node, NULL), fo.error_message);
      for (int k = 0; k < fo.k_size_extra; k++) log_power[kind][k] = (n ? log_power[kind][k] : log_scale) + weights[n] * node[k];
    }
  double **sources = pt.sources[pt.index_md_scalars];
  for (int k = 0; k < size; k++) {
    int solved = MIN(k, fo.k_size - 1);
    weyl[k] = 0.;
    for (int n = 0; n < ORDER; n++) {
      int at = (first + n) * fo.k_size + solved;
      double ratio = sources[pt.index_tp_phi_plus_psi][at] / sources[pt.index_tp_delta_m][at];
      weyl[k] += weights[n] * ratio * exp(log_a[first + n]) * (1. + z) * pow(fo.k[solved], 2) / 2.;
    }
  }
}

/* `one` has a single time. */
static void halo_boost(struct fourier *one, enum hmcode_version version, double **log_power, double **curvature,
                       struct hmcode_workspace *workspace, double *boost) {
  short too_early = _FALSE_;
  double k_nonlinear;
  one->hm_version = version;
  require(hmcode_compute(&pr, &ba, &pt, &pm, one, fo.index_pk_m, 0, one->tau[0], boost, log_power, curvature, &k_nonlinear,
                         &too_early, workspace), one->error_message);
  for (int k = 0; k < one->k_size; k++) boost[k] = too_early ? NAN : log(boost[k]) - log_power[fo.index_pk_m][k];
}

AFTER(FOURIER) {
  struct table *redshifts = find_table("power_redshifts"), *heating = find_table("power_heating"), *sigma8 = find_table("sigma8");
  if (!redshifts) return;
  int count = redshifts->rows, size = fo.k_size, nonlinear = find_table("power_nonlinear") != NULL;
  int temperatures = heating ? heating->rows : 0;
  while (size < fo.k_size_extra && fo.k[size - 1] < LAST_K) size++;
  double log_scale = sigma8 ? 2. * log(sigma8->values[0] / fo.sigma8[fo.index_pk_m]) : 0., tau;
  fo.sigma8[fo.index_pk_m] *= exp(log_scale / 2.);

  struct fourier one = fo;
  struct hmcode_workspace workspace;
  one.k_size = size, one.tau = &tau, one.tau_size = 1, one.hm_version = hmcode_version_2020;
  if (nonlinear) {
    require(hmcode_workspace_init(&pr, &ba, &one, &workspace), one.error_message);
    require(hmcode_noradiation_growth_init(&pr, &ba, &one, &workspace), one.error_message);
    require(hmcode_dark_energy_correction(&pr, &ba, &one, &workspace), one.error_message);
  }
  enum { MATTER, COLD, WEYL, BOOST, FEEDBACK };
  double (*result)[count][size] = malloc((FEEDBACK + temperatures) * sizeof *result);
  double work[4][fo.k_size_extra], *log_power[] = {work[0], work[1]}, *curvature[] = {work[2], work[3]}, plain[size];
  for (int row = 0; row < count; row++) {
    linear_at(redshifts->values[row], size, log_scale, log_power, result[WEYL][row]);
    memcpy(result[MATTER][row], log_power[fo.index_pk_m], sizeof plain);
    memcpy(result[COLD][row], log_power[fo.index_pk_cluster], sizeof plain);
    if (!nonlinear) continue;
    require(background_tau_of_z(&ba, redshifts->values[row], &tau), ba.error_message);
    for (int kind = 0; kind < fo.pk_size; kind++)
      require(array_spline_table_columns(fo.ln_k, fo.k_size_extra, log_power[kind], 1, curvature[kind], _SPLINE_NATURAL_,
                                         fo.error_message), fo.error_message);
    one.hm_version = hmcode_version_2020;
    require(hmcode_fill_sigtab(&pr, &ba, &pt, &pm, &one, 0, fo.index_pk_m, log_power, curvature, &workspace), one.error_message);
    halo_boost(&one, hmcode_version_2020, log_power, curvature, &workspace, result[BOOST][row]);
    /* Feedback is the ratio of two plainer halo models, with and without it (Mead et al. 2021, section 6). */
    if (heating) halo_boost(&one, hmcode_version_2020_unfitted, log_power, curvature, &workspace, plain);
    for (int t = 0; t < temperatures; t++) {
      double *heated = result[FEEDBACK + t][row];
      one.log10T_heat_hmcode = heating->values[t];
      halo_boost(&one, hmcode_version_2020_baryonic, log_power, curvature, &workspace, heated);
      for (int k = 0; k < size; k++) heated[k] += result[BOOST][row][k] - plain[k];
    }
  }
  const char *names[] = {"power_matter", "power_cold", "power_weyl", "power_boost"};
  for (int i = 0; i < (nonlinear ? FEEDBACK + temperatures : BOOST); i++) {
    char name[48];
    snprintf(name, sizeof name, i < FEEDBACK ? names[i] : "power_feedback_%d", i - FEEDBACK);
    write_matrix(name, result[i][0], count, size);
  }
  write_vector("power_k", fo.k, size);
  /* The spectra hold the primordial table's mean around each wavenumber. This is its logarithm. */
  for (int k = 0; k < size; k++) {
    double power;
    require(primordial_spectrum_at_k(&pm, pt.index_md_scalars, logarithmic, fo.ln_k[k], &power), pm.error_message);
    double mean = power;
    average_primordial(k, &mean);
    plain[k] = mean - power + log(primordial_ratio_at(fo.k[k]));
  }
  write_vector("power_primordial", plain, size);
}
