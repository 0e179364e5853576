/* Lensed spectra at every multipole, from the unlensed ones at a few.
 *
 * The correlation-function method of Lewis and Challinor (astro-ph/0601594, eqs 9.12 and 9.16-9.18), to second
 * order in C_gl,2. CLASS has it too, but keeps 0.6 GB of Wigner functions at ACT's multipoles, and needs the
 * transfer functions far beyond the last of them. Here eight angles are held at a time, and the damping tail and
 * the potential are continued instead.
 */
#include "driver.h"

enum { STENCIL = 10, ACOUSTIC_PERIOD = 300 };
enum { D00, D11, D1M1, D20, D22, D2M2, D31, D3M1, D3M3, D40, D4M2, D4M4, WIGNERS };
static const int M[WIGNERS] = {0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4};
static const int N[WIGNERS] = {0, 1, -1, 0, 2, -2, 1, -1, -3, 0, -2, -4};

typedef double Wigners[WIGNERS];

/* The power of l(l+1) that makes each spectrum nearly flat. */
static double flattening(int l, int spectrum) { return l * (l + 1.) * (spectrum == PP ? l * (l + 1.) : 1.); }

/* A polynomial through the nearest nodes follows the acoustic peaks ten times better than a cubic spline. */
static void interpolate(struct unlensed known, int l_top, Spectra *cl) {
  double weights[STENCIL];
  for (int l = 2, above = 0; l <= l_top; l++) {
    while (known.l[above] < l) above++;
    int size = MAX(MIN(STENCIL, 2 * MIN(above, known.count - above)), 4);
    int first = stencil(known.l, known.count, l, size, weights);
    for (int s = 0; s < SPECTRA; s++)
      for (int i = 0; i < size; i++)
        cl[l][s] += weights[i] * known.cl[first + i][s] * flattening(known.l[first + i], s) / flattening(l, s);
  }
}

/* Beyond l_top: TT and EE keep their damping over the last two acoustic periods, and PP its power law. */
static void continue_tail(int l_top, int l_end, Spectra *cl) {
  double near = l_top - (ACOUSTIC_PERIOD - 1) / 2., far = near - ACOUSTIC_PERIOD;
  for (int s = 0; s < SPECTRA; s++) {
    if (s == TE || s == BB) continue;
    double means[2] = {0., 0.};
    for (int i = 0; i < 2 * ACOUSTIC_PERIOD; i++) means[i / ACOUSTIC_PERIOD] += log(fabs(cl[l_top - i][s])) / ACOUSTIC_PERIOD;
    for (int l = l_top + 1; l <= l_end; l++) {
      double steps = s == PP ? log(l / near) / log(near / far) : (l - near) / (near - far);
      cl[l][s] = exp(means[0] + steps * fmin(means[0] - means[1], 0.));
    }
  }
}

/* d^(l+1) = (a mu - b) d^l - c d^(l-1), with zeros below the first l of each function. */
static void recurrence(int l_end, Wigners *a, Wigners *b, Wigners *c) {
  for (int w = 0; w < WIGNERS; w++)
    for (int l = MAX(M[w], 1); l < l_end; l++) {
      double m2 = M[w] * M[w], n2 = N[w] * N[w], next = (l + 1.) * (l + 1.), here = 1. * l * l;
      double norm = l * sqrt((next - m2) * (next - n2));
      a[l][w] = (2. * l + 1.) * l * (l + 1.) / norm;
      b[l][w] = (2. * l + 1.) * M[w] * N[w] / norm;
      c[l][w] = (l + 1.) * sqrt((here - m2) * (here - n2)) / norm;
    }
}

/* The Wigner functions at one multipole and the one before, for an angle in each lane. */
struct walk {
  Lanes now[WIGNERS], before[WIGNERS];
};
struct angles {
  Lanes mu, weight, first[WIGNERS]; /* each function at its first multipole */
  Wigners *a, *b, *c;
};

INLINED void start(struct walk *d, const struct angles *at) {
  for (int w = 0; w < WIGNERS; w++) d->now[w] = M[w] == 1 ? at->first[w] : (Lanes){0.}, d->before[w] = (Lanes){0.};
  d->before[D00] = at->first[D00], d->now[D00] = at->mu;
}

/* To the multipole l, for the functions that are bits of `wanted`. */
INLINED void advance(struct walk *d, const struct angles *at, int l, int wanted) {
#pragma GCC unroll 12
  for (int w = 0; w < WIGNERS; w++)
    if (wanted >> w & 1) {
      Lanes next = (at->a[l - 1][w] * at->mu - at->b[l - 1][w]) * d->now[w] - at->c[l - 1][w] * d->before[w];
      d->before[w] = d->now[w];
      d->now[w] = l == M[w] ? at->first[w] : next;
    }
}

/* Add to `change` what lensing changes in the correlation functions at these angles. */
VECTORISED static void add_angles(const struct angles *at, int l_max, int l_end, Spectra *cl, Lanes (*change)[PP]) {
  Lanes sigma2 = {0.}, c2 = {0.}, tt = {0.}, te = {0.}, plus = {0.}, minus = {0.}, shrink;
  struct walk d;
  const Lanes *w = d.now;
  start(&d, at);
  for (int l = 2; l <= l_end; l++) {
    advance(&d, at, l, 1 << D11 | 1 << D1M1);
    double deflection = (2. * l + 1.) * l * (l + 1.) * cl[l][PP] / (4. * _PI_);
    sigma2 += deflection * (1. - w[D11]);
    c2 += deflection * w[D1M1];
  }
  EACH_LANE shrink[lane] = exp(-sigma2[lane]);
  Lanes damping = shrink, step = shrink; /* exp(-l(l+1) sigma2/2), from l = 1 */
  start(&d, at);
  for (int l = 2; l <= l_end; l++) {
    advance(&d, at, l, ~0);
    damping *= step *= shrink;
    double modes = 2. * l + 1.;
    Lanes x = l * (l + 1.) / 2. * c2, i1 = damping * x / 2., i2 = i1 * x / 4., i0 = damping + 2. * i2 - 1.;
    tt += modes * cl[l][TT] * (i0 * w[D00] + 2. * (i1 * w[D1M1] + i2 * w[D2M2]));
    te += modes * cl[l][TE] * (i0 * w[D20] + i1 * (w[D11] + w[D3M1]) + i2 * (w[D20] + w[D4M2]));
    plus += modes * (cl[l][EE] + cl[l][BB]) * (i0 * w[D22] + 2. * (i1 * w[D31] + i2 * w[D40]));
    minus += modes * (cl[l][EE] - cl[l][BB]) * (i0 * w[D2M2] + i1 * (w[D1M1] + w[D3M3]) + i2 * (w[D00] + w[D4M4]));
  }
  tt *= at->weight / 2., te *= at->weight / 2., plus *= at->weight / 4., minus *= at->weight / 4.;
  start(&d, at);
  for (int l = 2; l <= l_max; l++) {
    advance(&d, at, l, 1 << D00 | 1 << D20 | 1 << D22 | 1 << D2M2);
    change[l][TT] += tt * w[D00];
    change[l][TE] += te * w[D20];
    change[l][EE] += plus * w[D22] + minus * w[D2M2];
    change[l][BB] += plus * w[D22] - minus * w[D2M2];
  }
}

Spectra *lensed_spectra(struct unlensed known, int l_max) {
  int l_top = known.l[known.count - 1], l_end = MAX(3 * l_max / 2, l_top), count = l_end / 8;
  Spectra *cl = calloc(l_end + 1, sizeof *cl);
  Lanes (*change)[PP] = calloc(l_max + 1, sizeof *change);
  struct angles at = {.a = calloc(l_end, sizeof(Wigners)), .b = calloc(l_end, sizeof(Wigners)), .c = calloc(l_end, sizeof(Wigners))};
  interpolate(known, l_top, cl);
  continue_tail(l_top, l_end, cl);
  add_tensors(cl);
  recurrence(l_end, at.a, at.b, at.c);
  /* Lensing changes little beyond pi/16. The taper keeps that edge from ringing. */
  for (int i = 1; i < count; i += LANES) {
    EACH_LANE {
      double step = _PI_ / 16. / count, theta = (i + lane) * step, taper = erfc(16. * (i + lane) / count - 12.) / 2.;
      at.mu[lane] = cos(theta);
      at.weight[lane] = taper * sin(theta) * step;
      for (int w = 0; w < WIGNERS; w++)
        at.first[w][lane] = sqrt(tgamma(2 * M[w] + 1) / tgamma(M[w] + N[w] + 1) / tgamma(M[w] - N[w] + 1)) *
                            pow(cos(theta / 2), M[w] + N[w]) * pow(sin(theta / 2), M[w] - N[w]);
    }
    add_angles(&at, l_max, l_end, cl, change);
  }
  for (int l = 2; l <= l_max; l++)
    for (int s = 0; s < PP; s++) EACH_LANE cl[l][s] += change[l][s][lane];
  return cl;
}
