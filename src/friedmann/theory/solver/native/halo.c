#include "driver.h"
#include "halo.h"

/* HMcode asks for the same radii at every time, and for many radii with one spectrum. Both are kept. */
enum { KEPT_RADII = 96 };
static int points;
static double *wavenumbers, log_step;

static void make_grid(void) {
  log_step = log(10.) / pr.sigma_k_per_decade;
  points = (fo.ln_k[fo.k_size_extra - 1] - fo.ln_k[0]) / log_step + 1;
  wavenumbers = malloc(points * sizeof *wavenumbers);
  for (int i = 0; i < points; i++) wavenumbers[i] = exp(fo.ln_k[0] + i * log_step);
}

/* Each point's share of the variance. */
static const double *shares(const double *log_power, const double *curvature, int k_size) {
  static double *kept, *result;
  static int kept_size;
  if (!kept) kept = malloc(fo.k_size_extra * sizeof *kept), result = malloc(points * sizeof *result);
  if (k_size == kept_size && !memcmp(kept, log_power, k_size * sizeof *kept)) return result;
  memcpy(kept, log_power, (kept_size = k_size) * sizeof *kept);
  for (int i = 0, n = 0; i < points; i++) {
    double x = fo.ln_k[0] + i * log_step;
    while (n < k_size - 2 && x > fo.ln_k[n + 1]) n++;
    double h = fo.ln_k[n + 1] - fo.ln_k[n], b = (x - fo.ln_k[n]) / h, a = 1. - b;
    double spline = array_spline_eval(log_power, curvature, n, n + 1, h, a, b);
    result[i] = x > fo.ln_k[k_size - 1] ? 0. : exp(3. * x + spline) * log_step / (2. * _PI_ * _PI_);
  }
  return result;
}

/* The top hat's squared window, then its derivative by ln R. Where the grid cannot follow its oscillation,
 * that fades into its mean. */
static const double *windows(double radius) {
  static double radii[KEPT_RADII + 1], *kept[KEPT_RADII + 1];
  int n = 0;
  while (n < KEPT_RADII && kept[n] && radii[n] != radius) n++;
  if (kept[n] && radii[n] == radius) return kept[n];
  double *square = kept[n] = kept[n] ? kept[n] : malloc(2 * points * sizeof *square), *slope = square + points;
  radii[n] = radius;
  for (int i = 0; i < points; i++) {
    double x = wavenumbers[i] * radius, x2 = x * x, phase = x * log_step / 2.5;
    if (x < 0.02) {
      square[i] = 1. - x2 / 5., slope[i] = -0.4 * x2;
      continue;
    }
    square[i] = 4.5 * (1. + x2) / (x2 * x2 * x2), slope[i] = -9. * (3. + 2. * x2) / (x2 * x2 * x2);
    if (phase > 1.) continue;
    double w = 3. * (sin(x) - x * cos(x)) / (x * x2), fade = pow(1. - pow(phase, 4), 4);
    square[i] += fade * (w * w - square[i]);
    slope[i] += fade * (6. * w * (sin(x) / x - w) - slope[i]);
  }
  return square;
}

double top_hat_integral(double radius, const double *log_power, const double *curvature, int k_size, enum out_sigmas kind) {
  if (!points) make_grid();
  const double *share = shares(log_power, curvature, k_size), *window = windows(radius) + (kind == out_sigma_prime) * points;
  double sum = 0.;
  for (int i = 0; i < points; i++) sum += share[i] * window[i] / (kind == out_sigma_disp ? 3. * wavenumbers[i] * wavenumbers[i] : 1.);
  return kind == out_sigma_prime ? sum / radius : sqrt(sum);
}

double radius_of_sigma(double goal, double radius, const double *log_power, const double *curvature, int k_size) {
  double change = 1.;
  for (int i = 0; i < 100 && fabs(change) > 1e-6; i++) {
    double sigma = top_hat_integral(radius, log_power, curvature, k_size, out_sigma);
    double slope = top_hat_integral(radius, log_power, curvature, k_size, out_sigma_prime) * radius / (2. * sigma * sigma);
    radius *= exp(change = fmin(fmax(log(goal / sigma) / slope, -1.), 1.));
  }
  return fabs(change) > 1e-6 ? 0. : radius;
}

/* Even in ln k. No halo's profile is felt below the first. */
static const double FIRST_K = 0.004, NODE_STEP = 0.3;
enum { HALO_STENCIL = 4 };

static double place_of(double k) { return fmin(fmax(log(k / FIRST_K), 0.) / NODE_STEP + 1., HALO_NODES - HALO_STENCIL); }

double one_halo_lacks(const struct one_halo *nodes, double k) {
  for (int first = place_of(k) - 1., n = first; n < first + HALO_STENCIL; n++)
    if (!nodes->known[n]) return FIRST_K * exp((n - 1) * NODE_STEP);
  return 0.;
}

void one_halo_keep(struct one_halo *nodes, double k, double integral) {
  int n = lround(log(k / FIRST_K) / NODE_STEP) + 1;
  nodes->log_integral[n] = log(integral);
  nodes->known[n] = _TRUE_;
}

double one_halo_at(const struct one_halo *nodes, double k) {
  double place = place_of(k), weights[HALO_STENCIL], sum = 0.;
  int first = place - 1.;
  stencil((double[]){0., 1., 2., 3.}, HALO_STENCIL, place - first, HALO_STENCIL, weights);
  for (int n = 0; n < HALO_STENCIL; n++) sum += weights[n] * nodes->log_integral[first + n];
  return exp(sum);
}
