/* Unlensed spectra from CLASS's sources: the line-of-sight integrals of Lesgourgues and Tram (arXiv:1312.2697).
 *
 * CLASS's own take several times longer, and in curved space twenty times. Its grids also move with the
 * parameters in jumps, which an emulator sees as scatter. Here the multipoles are fixed, one table of j_l
 * serves any curvature, and a source fades out where the times are too far apart for its wavenumber.
 */
#include "driver.h"

enum { K_STENCIL = 8, LAST_EXACT_LENSING = 60 };

struct instant {
  double chi, sine, cotangent, weight, longest_step, lensing_kernel;
};

/* With the weights of time in them: T = sum of (plain + l(l+1) quadrupole) Phi + dipole Phi', and so on. */
struct source {
  double plain, dipole, quadrupole, lensing;
};

struct mode {
  double q, weight;
  int times;
  struct source *sources;
};

static double curvature;
static int times;
static struct instant *instants;

static double sine(double chi) {
  double root = sqrt(fabs(curvature));
  return curvature > 0. ? sin(root * chi) / root : curvature < 0. ? sinh(root * chi) / root : chi;
}

/* The weight of a node in a sum over a smooth grid: dx/di. */
static double spacing(const double *x, int count, int i) {
  if (i < 2 || i > count - 4) return (x[MIN(i + 1, count - 1)] - x[MAX(i - 1, 0)]) / 2.;
  return (8. * (x[i + 1] - x[i - 1]) - (x[i + 2] - x[i - 2])) / 12.;
}

/* One where the steps resolve a wave, and zero before they would mistake it for a slow one. */
static double resolved(double k, const struct instant *at) { return erfc(1.5 * (k * at->longest_step - 4.)) / 2.; }

static double primordial_power(struct primordial *pm, double k) {
  double power;
  require(primordial_analytic_spectrum(pm, 0, 0, k, &power), pm->error_message);
  return power;
}

/* All but the last: today adds nothing at l > 1. */
static void find_instants(struct background *ba, struct thermodynamics *th, struct perturbations *pt) {
  double longest = 0., source = ba->conformal_age - th->tau_rec;
  times = pt->tau_size - 1;
  instants = malloc(times * sizeof *instants);
  for (int i = 0; i < times; i++) {
    double chi = ba->conformal_age - pt->tau_sampling[i], s = sine(chi);
    double weight = spacing(pt->tau_sampling, pt->tau_size, i), cosine = sqrt(1. - curvature * s * s);
    longest = fmax(longest, weight);
    instants[i] = (struct instant){chi, s, cosine / s, weight, longest, sine(fmax(source - chi, 0.)) / sine(source) / s};
  }
}

/* Logarithmic at first, then even at the Nyquist step. A closed universe has whole q / sqrt(K) from 3 on, and a
 * sum over them is an integral wherever these steps are longer. */
static int find_wavenumbers(struct precision *pr, struct perturbations *pt, double **found) {
  double k_last = pt->k[0][pt->k_size_cmb[0] - 1], least = sqrt(fmax(curvature, 0.));
  double even = 2. * _PI_ * pr->q_linstep / instants[0].chi, ratio = pr->q_linstep / 9.;
  double q = curvature > 0. ? 3. * least : sqrt(pt->k[0][0] * pt->k[0][0] + curvature);
  int count = 0, room = k_last / even + log(k_last / q) / log1p(ratio) * 2 + 8;
  *found = malloc(room * sizeof **found);
  for (; q * q - curvature < k_last * k_last && count < room; q += fmax(least, 1. / (1. / even + 1. / (ratio * q))))
    (*found)[count++] = q;
  return count;
}

static struct mode make_mode(struct perturbations *pt, const double *potential, double q, double weight) {
  double k2 = q * q - curvature, k = sqrt(k2), s2 = sqrt(1. - 3. * curvature / k2), weights[K_STENCIL];
  int first = stencil(pt->k[0], pt->k_size_cmb[0], k, K_STENCIL, weights), count = 0;
  while (count < times && k * instants[count].longest_step < 6.) count++;
  struct mode mode = {q, weight, count, malloc(count * sizeof *mode.sources)};
  const double *tables[] = {pt->sources[0][pt->index_tp_t0], pt->sources[0][pt->index_tp_t1],
                            pt->sources[0][pt->index_tp_t2], potential};
  double fade = 0.;
  for (int i = 0; i < count; i++) {
    const struct instant *at = instants + i;
    double s[4] = {0.};
    if (i == 0 || at->longest_step != at[-1].longest_step) fade = resolved(k, at);
    for (int n = 0; n < 4; n++) {
      for (int j = 0; j < K_STENCIL; j++) s[n] += weights[j] * tables[n][i * pt->k_size[0] + first + j];
      s[n] *= at->weight * fade;
    }
    /* The quadrupole's radial function has Phi'', which the Bessel equation removes. */
    mode.sources[i] = (struct source){s[0] - s[2] / s2, s[1] / k - 3. * s[2] * at->cotangent / (s2 * k2),
                                      1.5 * s[2] / (s2 * k2 * at->sine * at->sine), s[3] * at->lensing_kernel};
  }
  return mode;
}

/* Add one mode's share to the spectra at l. */
static void add_mode(const struct mode *mode, int l, struct bessel table, Spectra cl) {
  double c[4] = {mode->q}, t = 0., e = 0., potential = 0.;
  if (curvature && !flat_argument(curvature, mode->q, l, c)) return;
  for (int i = 0; i < mode->times; i++) {
    const struct instant *at = instants + i;
    double x = curvature * at->chi * at->chi, z = at->chi * (curvature ? c[0] + x * (c[1] + x * (c[2] + x * c[3])) : c[0]);
    double place = (z - table.z_first) / BESSEL_STEP;
    if (place < 0.) break;
    const double *cubic = table.cubics[(int)place], u = place - (int)place;
    double phi = cubic[0] + u * (cubic[1] + u * (cubic[2] + u * cubic[3]));
    double slope = (cubic[1] + u * (2. * cubic[2] + u * 3. * cubic[3])) / BESSEL_STEP;
    if (curvature) {
      double rate = c[0] + x * (3. * c[1] + x * (5. * c[2] + x * 7. * c[3]));
      double bend = curvature * at->chi * (3. * c[1] + x * (10. * c[2] + x * 21. * c[3])) / c[0];
      double scale = 1. / (at->sine * sqrt(mode->q * rate));
      slope = scale * (slope * rate * z + phi * (rate - z * (at->cotangent + bend)));
      phi *= scale * z;
    } else
      slope *= c[0];
    const struct source *s = mode->sources + i;
    t += s->plain * phi + s->dipole * slope;
    e += s->quadrupole * phi;
    potential += s->lensing * phi;
  }
  t += l * (l + 1.) * e;
  e *= sqrt((l - 1.) * l * (l + 1.) * (l + 2.));
  cl[TT] += mode->weight * t * t;
  cl[TE] += mode->weight * t * e;
  cl[EE] += mode->weight * e * e;
  if (l <= LAST_EXACT_LENSING) cl[PP] += mode->weight * potential * potential;
}

/* Limber's integral: all of the lensing at high l, and at low l the part that `resolved` left out. Beyond
 * CLASS's last wavenumber the potential keeps its power law. */
static double limber(struct perturbations *pt, struct primordial *pm, const double *potential, const double *log_k, int l) {
  int count = pt->k_size[0];
  double sum = 0., weights[4];
  for (int i = 0; i < times; i++) {
    const struct instant *at = instants + i;
    double k = (l + 0.5) / at->sine, s = 0.;
    int size = log(k) < log_k[count - 1] ? 4 : 2, first = stencil(log_k, count, log(k), size, weights);
    for (int j = 0; j < size; j++) s += weights[j] * log(fabs(potential[i * count + first + j]) + DBL_MIN);
    double share = l <= LAST_EXACT_LENSING ? 1. - pow(resolved(k, at), 2) : 1.;
    if (at->lensing_kernel)
      sum += share * at->weight * pow(exp(s) * at->lensing_kernel / at->sine, 2) * primordial_power(pm, k) / pow(k, 3);
  }
  return 2. * _PI_ * _PI_ * sum;
}

/* Steps of l_logstep, up to l_linstep. The last may pass l_max. */
static struct unlensed find_multipoles(struct precision *pr, int l_max) {
  struct unlensed found = {0, calloc(l_max, sizeof(double)), calloc(l_max, sizeof(Spectra))};
  for (int l = 2; !found.count || found.l[found.count - 1] < l_max; l += MIN(MAX((int)(l * (pr->l_logstep - 1.)), 1), pr->l_linstep))
    found.l[found.count++] = l;
  return found;
}

struct unlensed project(struct precision *pr, struct background *ba, struct thermodynamics *th,
                        struct perturbations *pt, struct primordial *pm, struct fourier *fo, double lensing_amplitude) {
  curvature = ba->K;
  find_instants(ba, th, pt);
  int wavenumbers = pt->k_size[0];
  double *potential = pt->sources[0][pt->index_tp_phi_plus_psi], *q, log_k[wavenumbers];
  for (int i = 0; i < wavenumbers; i++) log_k[i] = log(pt->k[0][i]);
  if (fo->method != nl_none)
    for (int i = 0; i < pt->tau_size * wavenumbers; i++) potential[i] *= fo->nl_corr_density[fo->index_pk_m][i];

  int count = find_wavenumbers(pr, pt, &q);
  struct mode *modes = malloc(count * sizeof *modes);
  for (int i = 0; i < count; i++) {
    double k2 = q[i] * q[i] - curvature, step = i == 0 && curvature > 0. ? q[1] - q[0] : spacing(q, count, i);
    /* The norm of bessel.c's functions lacks this factor in open space. */
    if (curvature < 0.) step *= -expm1(-2. * _PI_ * q[i] / sqrt(-curvature));
    modes[i] = make_mode(pt, potential, q[i], 4. * _PI_ * step * q[i] / k2 * primordial_power(pm, sqrt(k2)));
  }

  struct unlensed result = find_multipoles(pr, pt->l_scalar_max);
  for (int n = 0; n < result.count; n++) {
    int l = result.l[n];
    double q_last = fmin(l / instants[0].sine + pr->transfer_neglect_delta_k_S_t0, q[count - 1]);
    struct bessel table = tabulate_bessel(l, hypot(q_last, (l + 1.) * sqrt(fmax(-curvature, 0.))) * instants[0].chi);
    for (int i = 0; i < count && q[i] <= q_last; i++) add_mode(modes + i, l, table, result.cl[n]);
    result.cl[n][PP] += limber(pt, pm, potential, log_k, l);
    result.cl[n][PP] *= lensing_amplitude * lensing_amplitude;
    free(table.cubics);
  }
  return result;
}
