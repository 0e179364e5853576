/* Lensed spectra at every multipole, from the unlensed ones at a few.
 *
 * The correlation-function method of Lewis and Challinor (astro-ph/0601594, eqs 9.12 and 9.16-9.18), to second
 * order in C_gl,2. CLASS has it too, but keeps 0.6 GB of Wigner functions at ACT's multipoles, and needs the
 * transfer functions far beyond the last of them. Here one angle is held at a time, and the damping tail and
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

static void wigners(double theta, int l_end, Wigners *a, Wigners *b, Wigners *c, Wigners *restrict d) {
  double mu = cos(theta);
  d[0][D00] = 1.;
  d[1][D00] = mu;
  for (int l = 1; l < l_end; l++) {
    if (l <= M[WIGNERS - 1])
      for (int w = 0; w < WIGNERS; w++)
        if (M[w] == l)
          d[l][w] = sqrt(tgamma(2 * l + 1) / tgamma(l + N[w] + 1) / tgamma(l - N[w] + 1)) *
                    pow(cos(theta / 2), l + N[w]) * pow(sin(theta / 2), l - N[w]);
    for (int w = 0; w < WIGNERS; w++) d[l + 1][w] = (a[l][w] * mu - b[l][w]) * d[l][w] - c[l][w] * d[l - 1][w];
  }
}

/* Add to `lensed` what lensing changes in the correlation functions at one angle, which has this weight. */
static void add_angle(double weight, int l_max, int l_end, Wigners *d, Spectra *cl, Spectra *lensed) {
  double sigma2 = 0., c2 = 0., tt = 0., te = 0., plus = 0., minus = 0.;
  for (int l = 2; l <= l_end; l++) {
    double deflection = (2. * l + 1.) * l * (l + 1.) * cl[l][PP] / (4. * _PI_);
    sigma2 += deflection * (1. - d[l][D11]);
    c2 += deflection * d[l][D1M1];
  }
  double damping = exp(-sigma2), step = damping, shrink = damping; /* exp(-l(l+1) sigma2/2), from l = 1 */
  for (int l = 2; l <= l_end; l++) {
    damping *= step *= shrink;
    double x = l * (l + 1.) * c2 / 2., modes = 2. * l + 1., *w = d[l];
    double i0 = damping * (1. + x * x / 4.) - 1., i1 = damping * x / 2., i2 = damping * x * x / 8.;
    tt += modes * cl[l][TT] * (i0 * w[D00] + 2. * i1 * w[D1M1] + 2. * i2 * w[D2M2]);
    te += modes * cl[l][TE] * (i0 * w[D20] + i1 * (w[D11] + w[D3M1]) + i2 * (w[D20] + w[D4M2]));
    plus += modes * cl[l][EE] * (i0 * w[D22] + 2. * i1 * w[D31] + 2. * i2 * w[D40]);
    minus += modes * cl[l][EE] * (i0 * w[D2M2] + i1 * (w[D1M1] + w[D3M3]) + i2 * (w[D00] + w[D4M4]));
  }
  for (int l = 2; l <= l_max; l++) {
    lensed[l][TT] += weight / 2. * tt * d[l][D00];
    lensed[l][TE] += weight / 2. * te * d[l][D20];
    lensed[l][EE] += weight / 4. * (plus * d[l][D22] + minus * d[l][D2M2]);
    lensed[l][BB] += weight / 4. * (plus * d[l][D22] - minus * d[l][D2M2]);
  }
}

Spectra *lensed_spectra(struct unlensed known, int l_max) {
  int l_top = known.l[known.count - 1], l_end = MAX(3 * l_max / 2, l_top), angles = l_end / 8;
  Spectra *cl = calloc(l_end + 1, sizeof *cl), *lensed = calloc(l_end + 1, sizeof *lensed);
  Wigners *a = calloc(4 * (l_end + 1), sizeof *a), *b = a + l_end + 1, *c = b + l_end + 1, *d = c + l_end + 1;
  interpolate(known, l_top, cl);
  continue_tail(l_top, l_end, cl);
  memcpy(lensed, cl, (l_end + 1) * sizeof *cl);
  recurrence(l_end, a, b, c);
  /* Lensing changes little beyond pi/16. The taper keeps that edge from ringing. */
  for (int i = 1; i < angles; i++) {
    double step = _PI_ / 16. / angles, theta = i * step, taper = erfc(16. * i / angles - 12.) / 2.;
    wigners(theta, l_end, a, b, c, d);
    add_angle(taper * sin(theta) * step, l_max, l_end, d, cl, lensed);
  }
  return lensed;
}
