/* The radial functions of the line-of-sight integral, in flat and curved space. */
#include "driver.h"

/* By the continued fraction for j_n / j_(n-1). */
static double spherical_bessel(int l, double z) {
  double ratio = 0., j = sin(z) / z;
  for (int n = MAX(l, z) + 30 + 10 * cbrt(l); n > 0; n--) {
    ratio = z / (2 * n + 1 - z * ratio);
    if (n <= l) j *= ratio;
  }
  return j;
}

/* v = z j_l obeys v'' = (l(l+1)/z^2 - 1) v. Numerov's method follows it outwards, in half steps. */
VECTORISED struct bessel tabulate_bessel(const int l[LANES], double z_last) {
  const double h = BESSEL_STEP / 2.;
  Lanes barrier, v[3] = {{0.}}, f[3] = {{0.}}; /* at the last three half steps */
  int start[LANES];
  EACH_LANE {
    barrier[lane] = l[lane] * (l[lane] + 1.);
    start[lane] = 2 * (int)(fmax(l[lane] - 5.5 * cbrt(l[lane]), 0.) / BESSEL_STEP);
  }
  int count = fmax(z_last - start[0] * h, 0.) / BESSEL_STEP + 3;
  struct bessel_node *nodes = aligned_alloc(sizeof(Lanes), count * sizeof *nodes);
  memset(nodes, 0, sizeof *nodes);
  for (int n = 1, i = start[0] + 1; n < 2 * count; n++, i++) {
    double z = i * h;
    v[0] = v[1], v[1] = v[2], f[0] = f[1], f[1] = f[2];
    f[2] = h * h / 12. * (barrier * (1. / (z * z)) - 1.);
    v[2] = ((2. + 10. * f[1]) * v[1] - (1. - f[0]) * v[0]) * (1. / (1. - f[2]));
    if (i <= start[LANES - 1] + 2 || z < 6.) EACH_LANE {
      if (i <= start[lane]) v[2][lane] = 0.;
      else if (i <= start[lane] + 2 || z < 6.) v[2][lane] = z * spherical_bessel(l[lane], z);
    }
    if (n % 2 == 0 || n == 1) continue;
    double inverse = 1. / (z - h);
    Lanes value = v[1] * inverse;
    nodes[n / 2] = (struct bessel_node){value, ((1. - 2. * f[2]) * v[2] - (1. - 2. * f[0]) * v[0] - 2. * h * value) * inverse};
  }
  return (struct bessel){start[0] * h, nodes};
}

/* The Liouville-Green transformation (Olver, Asymptotics and Special Functions, ch. 10 to 12) that turns the
 * hyperspherical Bessel equation into the spherical one, with L^2 = l(l+1):
 *
 *     z'^2 (1 - L^2/z^2) = q^2 - L^2/sin_K^2(chi).
 *
 * c[0] makes the turning points meet, and the equation gives the other terms. What is neglected is of order
 * K^2 L^2 / q^4, so it serves for every mode. */
int flat_argument(double curvature, double q, int l, double c[4]) {
  double b = curvature * l * (l + 1.) / (q * q);
  if (b >= 1.) return _FALSE_;
  /* The terms are nearly linear in b, and would be lost to rounding below this. */
  double safe = copysign(fmax(fabs(b), 0.02), b), shrink[2];
  for (int i = 0; i < 2; i++) {
    double at = i ? safe : b, root = sqrt(fabs(at));
    shrink[i] = sqrt(1. - at) * exp((at > 0. ? atanh(root) : atan(root)) / root - 1.);
  }
  double g = shrink[1] * shrink[1], e1 = ((g - 1.) / safe + 1. / 3.) / 4.;
  double e2 = ((8. * g - 2.) * e1 / safe - 8. * e1 * e1 + 2. * e1 / 3. + 1. / 15.) / 8., f2 = e1 * e1 + 2. * e2;
  double e3 = ((g * (22. * e1 * e1 + 12. * e2) - f2) / safe - 28. * e1 * e2 + f2 / 3. + 2. * e1 / 15. + 2. / 189.) / 12.;
  c[0] = q * shrink[0];
  c[1] = c[0] * e1 * b / safe;
  c[2] = c[0] * e2 * b / safe;
  c[3] = c[0] * e3 * b / safe;
  return _TRUE_;
}
