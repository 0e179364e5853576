/* Unlensed spectra from CLASS's sources: the line-of-sight integrals of Lesgourgues and Tram (arXiv:1312.2697).
 *
 * CLASS's own take several times longer, and in curved space twenty times. Its grids also move with the
 * parameters in jumps, which an emulator sees as scatter. Here the multipoles are fixed, one table of j_l
 * serves any curvature, and a source fades out where the times are too far apart for its wavenumber.
 */
#include "driver.h"
#include "tables.h"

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

/* CLASS's four sources side by side, indexed by wavenumber and then time. */
static double *gather_sources(struct perturbations *pt, const double *potential) {
  const double *tables[] = {pt->sources[0][pt->index_tp_t0], pt->sources[0][pt->index_tp_t1],
                            pt->sources[0][pt->index_tp_t2], potential};
  double *sources = malloc(pt->k_size_cmb[0] * times * sizeof(struct source));
  for (int j = 0; j < pt->k_size_cmb[0]; j++)
    for (int i = 0; i < times; i++)
      for (int n = 0; n < 4; n++) sources[4 * (j * times + i) + n] = instants[i].weight * tables[n][i * pt->k_size[0] + j];
  return sources;
}

VECTORISED static struct mode make_mode(struct perturbations *pt, const double *sources, double q, double weight) {
  double k2 = q * q - curvature, k = sqrt(k2), s2 = sqrt(1. - 3. * curvature / k2), weights[K_STENCIL];
  int first = stencil(pt->k[0], pt->k_size_cmb[0], k, K_STENCIL, weights), count = 0;
  while (count < times && k * instants[count].longest_step < 6.) count++;
  struct mode mode = {q, weight, count, malloc(count * sizeof *mode.sources)};
  double fade = 1., all[4 * times];
  for (int i = 0; i < 4 * count; i++) {
    double sum = 0.;
    for (int j = 0; j < K_STENCIL; j++) sum += weights[j] * sources[4 * (first + j) * times + i];
    all[i] = sum;
  }
  for (int i = 0; i < count; i++) {
    const struct instant *at = instants + i;
    if (i == 0 || at->longest_step != at[-1].longest_step) fade = resolved(k, at);
    double *s = all + 4 * i, quadrupole = s[2] * (1. / s2), over_k2 = quadrupole * (1. / k2);
    /* The quadrupole's radial function has Phi'', which the Bessel equation removes. */
    mode.sources[i] = (struct source){fade * (s[0] - quadrupole), fade * (s[1] * (1. / k) - 3. * over_k2 * at->cotangent),
                                      fade * 1.5 * over_k2 / (at->sine * at->sine), fade * s[3] * at->lensing_kernel};
  }
  return mode;
}

/* The integrals over time of one mode. In flat space all lanes share a place in the table. */
INLINED void integrate(const struct mode *mode, const Lanes c[4], struct bessel table, int curved, Lanes sums[3]) {
  Lanes t = {0.}, e = {0.}, potential = {0.};
  for (int i = 0; i < mode->times; i++) {
    const struct instant *at = instants + i;
    const double x = curvature * at->chi * at->chi;
    struct bessel_node left, right;
    Lanes u, z;
    if (curved) {
      z = at->chi * (c[0] + x * (c[1] + x * (c[2] + x * c[3])));
      u = (z - table.z_first) / BESSEL_STEP;
      if (u[0] < 0. && u[LANES - 1] < 0.) break;
      double ends[5][LANES];
      EACH_LANE {
        double place = u[lane] > 0. ? u[lane] : 0.;
        const struct bessel_node *node = table.nodes + (int)place;
        ends[0][lane] = node[0].value[lane], ends[1][lane] = node[0].slope[lane];
        ends[2][lane] = node[1].value[lane], ends[3][lane] = node[1].slope[lane];
        ends[4][lane] = place - (int)place;
      }
      Lanes *read = (Lanes *)ends;
      left.value = read[0], left.slope = read[1], right.value = read[2], right.slope = read[3], u = read[4];
    } else {
      double place = (at->chi * mode->q - table.z_first) / BESSEL_STEP;
      if (place < 0.) break;
      left = table.nodes[(int)place], right = table.nodes[(int)place + 1];
      u = (place - (int)place) - (Lanes){0.};
    }
    Lanes rise = right.value - left.value, third = left.slope + right.slope - 2. * rise, second = rise - left.slope - third;
    Lanes inner = second + u * third, outer = left.slope + u * inner;
    Lanes phi = left.value + u * outer, slope = outer + u * (inner + u * third);
    const struct source *s = mode->sources + i;
    if (curved) {
      Lanes rate = c[0] + x * (3. * c[1] + x * (5. * c[2] + x * 7. * c[3])), scale = mode->q * at->sine * at->sine * rate;
      Lanes bend = curvature * at->chi * (3. * c[1] + x * (10. * c[2] + x * 21. * c[3])) * (1. / c[0]);
      EACH_LANE scale[lane] = 1. / sqrt(scale[lane]);
      slope = scale * (slope * rate * z / BESSEL_STEP + phi * (rate - z * (at->cotangent + bend)));
      phi *= scale * z;
    }
    t += s->plain * phi + s->dipole * (curved ? 1. : mode->q / BESSEL_STEP) * slope;
    e += s->quadrupole * phi;
    potential += s->lensing * phi;
  }
  sums[0] = t, sums[1] = e, sums[2] = potential;
}

/* Add one mode's share to the spectra at the multipole of each lane whose last wavenumber it does not pass. */
VECTORISED static void add_mode(const struct mode *mode, const int *l, const double *q_last, struct bessel table, Spectra *cl) {
  Lanes c[4], sums[3];
  int counts[LANES];
  double terms[4] = {mode->q};
  EACH_LANE {
    /* A lane whose multipole is too high for this mode repeats the one before. */
    counts[lane] = (!curvature || flat_argument(curvature, mode->q, l[lane], terms)) && mode->q <= q_last[lane];
    for (int n = 0; n < 4; n++) c[n][lane] = terms[n];
  }
  if (curvature) integrate(mode, c, table, _TRUE_, sums);
  else integrate(mode, c, table, _FALSE_, sums);
  EACH_LANE if (counts[lane]) {
    double modes = l[lane] * (l[lane] + 1.), t = sums[0][lane] + modes * sums[1][lane];
    double e = sums[1][lane] * sqrt(modes * (modes - 2.));
    cl[lane][TT] += mode->weight * t * t;
    cl[lane][TE] += mode->weight * t * e;
    cl[lane][EE] += mode->weight * e * e;
    if (l[lane] <= LAST_EXACT_LENSING) cl[lane][PP] += mode->weight * sums[2][lane] * sums[2][lane];
  }
}

/* Limber's integral: all of the lensing at high l, and at low l the part that `resolved` left out. Beyond
 * CLASS's last wavenumber the potential's spectrum keeps its power law. */
static double limber(struct perturbations *pt, const double *log_power, const double *log_k, int l) {
  int count = pt->k_size[0], last = count - 1, far = last; /* the law's ends: near ones would magnify features */
  while (log_k[last] - log_k[far] < 0.35) far--;
  double sum = 0., weights[4];
  for (int i = 0; i < times; i++) {
    const struct instant *at = instants + i;
    if (!at->lensing_kernel) continue;
    double k = (l + 0.5) / at->sine, x = log(k), s = 0.;
    const double *row = log_power + i * count;
    if (x < log_k[last])
      for (int first = stencil(log_k, count, x, 4, weights), j = 0; j < 4; j++) s += weights[j] * row[first + j];
    else
      s = row[last] + (x - log_k[last]) * (row[last] - row[far]) / (log_k[last] - log_k[far]);
    double share = l <= LAST_EXACT_LENSING ? 1. - pow(resolved(k, at), 2) : 1.;
    sum += share * at->weight * pow(at->lensing_kernel / at->sine, 2) * exp(s) / (k * k * k);
  }
  return 2. * _PI_ * _PI_ * sum;
}

/* Steps of l_logstep, up to l_linstep. The last may pass l_max. */
static struct unlensed find_multipoles(struct precision *pr, int l_max) {
  struct unlensed found = {0, calloc(l_max, sizeof(double)), calloc(l_max + LANES, sizeof(Spectra))};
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

  double *sources = gather_sources(pt, potential);
  int count = find_wavenumbers(pr, pt, &q);
  struct mode *modes = malloc(count * sizeof *modes);
  double *k = malloc(2 * count * sizeof *k), *powers = k + count;
  for (int i = 0; i < count; i++) k[i] = sqrt(q[i] * q[i] - curvature);
  primordial_powers(k, count, _FALSE_, powers);
  for (int i = 0; i < count; i++) {
    double k2 = q[i] * q[i] - curvature, step = i == 0 && curvature > 0. ? q[1] - q[0] : spacing(q, count, i);
    /* The norm of bessel.c's functions lacks this factor in open space. */
    if (curvature < 0.) step *= -expm1(-2. * _PI_ * q[i] / sqrt(-curvature));
    modes[i] = make_mode(pt, sources, q[i], 4. * _PI_ * step * q[i] / k2 * powers[i]);
  }

  struct unlensed result = find_multipoles(pr, pt->l_scalar_max);
  for (int n = 0; n < result.count; n += LANES) {
    int l[LANES];
    double q_last[LANES];
    EACH_LANE {
      l[lane] = result.l[MIN(n + lane, result.count - 1)];
      q_last[lane] = fmin(l[lane] / instants[0].sine + pr->transfer_neglect_delta_k_S_t0, q[count - 1]);
    }
    double q_top = q_last[LANES - 1];
    struct bessel table = tabulate_bessel(l, hypot(q_top, (l[LANES - 1] + 1.) * sqrt(fmax(-curvature, 0.))) * instants[0].chi);
    for (int i = 0; i < count && q[i] <= q_top; i++) add_mode(modes + i, l, q_last, table, result.cl + n);
    free(table.nodes);
  }

  /* Non-linear power is smoother than either the primordial spectrum or the correction, so it is what is interpolated. */
  double *log_power = malloc(times * wavenumbers * sizeof *log_power), primordial[wavenumbers];
  primordial_powers(pt->k[0], wavenumbers, _TRUE_, primordial);
  for (int i = 0; i < times * wavenumbers; i++) log_power[i] = log(pow(potential[i], 2) * primordial[i % wavenumbers] + DBL_MIN);
  for (int n = 0; n < result.count; n++) {
    result.cl[n][PP] += limber(pt, log_power, log_k, result.l[n]);
    result.cl[n][PP] *= lensing_amplitude * lensing_amplitude;
  }
  return result;
}
