/* The integrals that took most of HMcode's time. */
#ifndef HALO_H
#define HALO_H
#include "fourier.h"
#ifdef __cplusplus
extern "C" {
#endif

/* What fourier_sigmas gives, from ln P and its spline at the first `k_size` of CLASS's wavenumbers. */
double top_hat_integral(double radius, const double *log_power, const double *curvature, int k_size, enum out_sigmas kind);

/* The radius at which sigma is `goal`, by Newton's method from `radius`. */
double radius_of_sigma(double goal, double radius, const double *log_power, const double *curvature, int k_size);

/* The one-halo integral is smooth in k. It is computed at nodes, each when first needed, and kept here. */
enum { HALO_NODES = 96 };
struct one_halo {
  double log_integral[HALO_NODES];
  int known[HALO_NODES];
};
/* A wavenumber at which the integral is still needed for `k`, or else zero. */
double one_halo_lacks(const struct one_halo *nodes, double k);
void one_halo_keep(struct one_halo *nodes, double k, double integral);
double one_halo_at(const struct one_halo *nodes, double k);

#ifdef __cplusplus
}
#endif
#endif
