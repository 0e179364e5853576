/* The unlensed spectra of gravitational waves, by CLASS's own line-of-sight integrals. Their primordial spectrum
 * is CLASS's power law, times the table `primordial_tensors` (ln k, ratio) if there is one. */
#include "driver.h"
#include "tensors.h"

static struct table *primordial;
static int last_tensor_multipole;

double tensor_ratio_at(double k) {
  double ratio = 1.;
  if (primordial) look_up(primordial, log(k), &ratio);
  return ratio;
}

AFTER(INPUT) {
  primordial = find_table("primordial_tensors");
  last_tensor_multipole = pt.l_tensor_max;
  /* The last wavenumber follows from this, and the settings for project.c leave it no margin. */
  if (!stock) pt.l_tensor_max *= 2.4;
}

/* As in project.c, a free wave fades out before the times are so far apart that it would pass for a slow one. */
static void fade_unresolved(int mode) {
  double *source = pt.sources[mode][pt.index_tp_t2];
  for (int i = 1; i < pt.tau_size; i++)
    for (int j = 0; j < pt.k_size[mode]; j++)
      source[i * pt.k_size[mode] + j] *= erfc(2. * (pt.k[mode][j] * (pt.tau_sampling[i] - pt.tau_sampling[i - 1]) - 2.5)) / 2.;
}

void add_tensors(Spectra *cl) {
  if (!pt.has_tensors) return;
  fade_unresolved(pt.index_md_tensors);
  /* CLASS's modules as they would be with no scalars. */
  struct perturbations waves = pt;
  struct primordial power = pm;
  struct transfer transfer = tr;
  struct harmonic sums = hr;
  const int mode = pt.index_md_tensors;
  waves.has_scalars = waves.has_cl_cmb_lensing_potential = _FALSE_;
  waves.md_size = power.md_size = 1, waves.index_md_tensors = 0, waves.l_tensor_max = last_tensor_multipole;
  waves.ic_size += mode, waves.tp_size += mode, waves.sources += mode;
  waves.k += mode, waves.k_size += mode, waves.k_size_cl += mode;
  power.ic_size += mode, power.ic_ic_size += mode, power.is_non_zero += mode, power.lnpk += mode, power.ddlnpk += mode;
  require(transfer_init(&pr, &ba, &th, &waves, &fo, &transfer), transfer.error_message);
  require(harmonic_init(&pr, &ba, &waves, &power, &fo, &transfer, &sums), sums.error_message);
  double row[sums.ct_size];
  const int columns[] = {[TT] = sums.index_ct_tt, [TE] = sums.index_ct_te, [EE] = sums.index_ct_ee, [BB] = sums.index_ct_bb};
  for (int l = 2; l <= last_tensor_multipole; l++) {
    require(harmonic_cl_at_l(&sums, l, row, NULL, NULL), sums.error_message);
    for (int s = 0; s < PP; s++) cl[l][s] += row[columns[s]];
  }
}
