#include <stdint.h>
#include <unistd.h>

#include "class.h"
#include "exchange.h"
#include "vectors.h"

/* CLASS's modules, each filled in by its stage. */
extern struct precision pr;
extern struct background ba;
extern struct thermodynamics th;
extern struct perturbations pt;
extern struct primordial pm;
extern struct fourier fo;
extern struct transfer tr;
extern struct harmonic hr;

/* Whether CLASS does all the work, as a stock build would. */
extern int stock;

/* `AFTER(stage) { ... }`, in any file, runs when CLASS has finished that stage. A file has one for a stage,
 * and must not count on the order of other files'. */
enum stage { INPUT, BACKGROUND, THERMODYNAMICS, PERTURBATIONS, FOURIER, LENSING };
void add_hook(enum stage stage, void (*hook)(void));
#define AFTER(stage)                                                                             \
  static void after_##stage(void);                                                               \
  __attribute__((constructor)) static void add_##stage(void) { add_hook(stage, after_##stage); } \
  static void after_##stage(void)

void open_exchange(void);
int close_exchange(void);

/* The polynomial through the `size` nodes nearest to x, of `count` that increase: its weights at x. Returns
 * the first of those nodes. */
int stencil(const double *nodes, int count, double x, int size, double *weights);

enum { TT, TE, EE, BB, PP, SPECTRA };
typedef double Spectra[SPECTRA];

/* After LENSING: the lensed C_l for l = 2 to last_multipole, indexed by l. A hook may add to them. */
extern Spectra *total_cl;
extern int last_multipole;

/* Unlensed C_l at some multipoles. */
struct unlensed {
  int count;
  double *l;
  Spectra *cl;
};

struct unlensed project(struct precision *pr, struct background *ba, struct thermodynamics *th,
                        struct perturbations *pt, struct primordial *pm, struct fourier *fo, double lensing_amplitude);

/* Add those of any tensors to the unlensed C_l, indexed by l. */
void add_tensors(Spectra *cl);

/* The lensed C_l up to l_max, indexed by l. It may exceed the last of the unlensed multipoles. */
Spectra *lensed_spectra(struct unlensed known, int l_max);

/* j_l(z) and its change over a step, for a multipole in each lane, from z_first, where all are negligible. */
#define BESSEL_STEP 0.25
struct bessel {
  double z_first;
  struct bessel_node {
    Lanes value, slope;
  } *nodes;
};
/* The multipoles must not decrease. Free `nodes` afterwards. */
struct bessel tabulate_bessel(const int l[LANES], double z_last);

/* In curved space the radial function is z j_l(z) / (sin_K(chi) sqrt(q dz/dchi)), where
 * z = chi (c[0] + c[1] X + c[2] X^2 + c[3] X^3) and X = K chi^2. False if there is no such mode. */
int flat_argument(double curvature, double q, int l, double c[4]);
