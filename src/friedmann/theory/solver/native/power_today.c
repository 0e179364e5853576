/* The linear power of matter today, at CLASS's own wavenumbers: rows of k in 1/Mpc and P in Mpc^3. */
#include "driver.h"

AFTER(FOURIER) {
  if (!fo.sigma8) return;
  double rows[fo.k_size][2];
  for (int i = 0; i < fo.k_size; i++) {
    rows[i][0] = fo.k[i];
    rows[i][1] = exp(fo.ln_pk_l[fo.index_pk_m][(fo.ln_tau_size - 1) * fo.k_size + i]);
  }
  write_matrix("power_today", rows[0], fo.k_size, 2);
}
