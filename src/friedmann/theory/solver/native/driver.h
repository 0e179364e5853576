#include <unistd.h>

#include "class.h"

/* Unless `status` is CLASS's success, end the process with a refusal that says `message`. */
void require(int status, const char *message);

/* Read a call's tables, and make room for them in the budget. */
void read_tables(struct background *ba);

/* The polynomial through the `size` nodes nearest to x, of `count` that increase: its weights at x. Returns
 * the first of those nodes. */
int stencil(const double *nodes, int count, double x, int size, double *weights);

enum { TT, TE, EE, BB, PP, SPECTRA };
typedef double Spectra[SPECTRA];

/* Unlensed C_l at some multipoles. */
struct unlensed {
  int count;
  double *l;
  Spectra *cl;
};

struct unlensed project(struct precision *pr, struct background *ba, struct thermodynamics *th,
                        struct perturbations *pt, struct primordial *pm, struct fourier *fo, double lensing_amplitude);

/* The lensed C_l up to l_max, indexed by l. It may exceed the last of the unlensed multipoles. */
Spectra *lensed_spectra(struct unlensed known, int l_max);

/* j_l(z) as a cubic on each step from z_first, where it is still negligible. */
#define BESSEL_STEP 0.25
struct bessel {
  double z_first, (*cubics)[4];
};
struct bessel tabulate_bessel(int l, double z_last);

/* In curved space the radial function is z j_l(z) / (sin_K(chi) sqrt(q dz/dchi)), where
 * z = chi (c[0] + c[1] X + c[2] X^2 + c[3] X^3) and X = K chi^2. False if there is no such mode. */
int flat_argument(double curvature, double q, int l, double c[4]);
