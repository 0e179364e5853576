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
struct bessel tabulate_bessel(int l, double z_last) {
  const double h = BESSEL_STEP / 2., z_first = fmax(l - 5.5 * cbrt(l), 0.);
  int cells = fmax(z_last - z_first, 0.) / BESSEL_STEP + 2, points = 2 * cells + 2;
  double *v = calloc(2 * points, sizeof *v), *f = v + points, (*cubics)[4] = malloc(cells * sizeof *cubics);
  double left = 0., left_slope = 0.;
  for (int i = z_first ? 0 : 1; i < points; i++) {
    double z = z_first + i * h;
    f[i] = h * h / 12. * (l * (l + 1.) / (z * z) - 1.);
    if (i < 2 || z < 6.)
      v[i] = z * spherical_bessel(l, z);
    else
      v[i] = ((2. + 10. * f[i - 1]) * v[i - 1] - (1. - f[i - 2]) * v[i - 2]) / (1. - f[i]);
  }
  for (int cell = 0, i = 2; cell < cells; cell++, i += 2) {
    double z = z_first + i * h, right = v[i] / z;
    double right_slope = ((1. - 2. * f[i + 1]) * v[i + 1] - (1. - 2. * f[i - 1]) * v[i - 1] - 2. * h * right) / z;
    double rise = right - left, cubic[] = {left, left_slope, 3. * rise - 2. * left_slope - right_slope,
                                           left_slope + right_slope - 2. * rise};
    memcpy(cubics[cell], cubic, sizeof cubic);
    left = right;
    left_slope = right_slope;
  }
  free(v);
  return (struct bessel){z_first, cubics};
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
