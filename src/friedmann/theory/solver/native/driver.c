/* One CLASS computation per process.
 *
 * Arguments: the parent's process id, the limit in processor seconds, the last multipole, the temperature that
 * scales the spectra, then CLASS's settings as name, value... With `lensing yes` among them CLASS does all the
 * work, as a stock build would. Otherwise it gives the sources, for project.c and lens.c.
 * A last multipole of one asks for no CMB.
 * Tables and results pass through exchange.c. Exit status 3 is a refusal, and standard error says why.
 */
#include "driver.h"

#include <pthread.h>
#include <sys/resource.h>

#include "tables.h"

enum { FIRST_SETTING = 5, MOST_HOOKS = 32, NONLINEAR_STRIDE = 8 };
/* Up to this K tau_0^2 the series of bessel.c converges quickly. */
static const double MOST_CURVATURE = 1.2;
double least_source_rate;

struct precision pr;
struct background ba;
struct thermodynamics th;
struct perturbations pt;
struct primordial pm;
struct fourier fo;
struct transfer tr;
struct harmonic hr;
Spectra *total_cl;
int last_multipole, stock;
static struct lensing le;
static struct distortions sd;
static struct output op;

static void (*hooks[LENSING + 1][MOST_HOOKS])(void);
static int hook_counts[LENSING + 1];

void add_hook(enum stage stage, void (*hook)(void)) { hooks[stage][hook_counts[stage]++] = hook; }

static void finish(enum stage stage, int status, const char *message) {
  require(status, message);
  for (int i = 0; i < hook_counts[stage]; i++) hooks[stage][i]();
}

/* A parent that is killed outright cannot stop its children, so they watch for it. */
static void *follow_parent(void *parent) {
  while (getppid() == atoi(parent)) usleep(100000);
  _exit(EXIT_FAILURE);
}

static void read_settings(int count, char **pairs) {
  struct file_content settings;
  ErrorMsg error;
  require(parser_init(&settings, count, "friedmann", error), error);
  for (int i = 0; i < count; i++) {
    snprintf(settings.name[i], sizeof(FileArg), "%s", pairs[2 * i]);
    snprintf(settings.value[i], sizeof(FileArg), "%s", pairs[2 * i + 1]);
    settings.read[i] = _FALSE_;
  }
  require(input_read_from_file(&settings, &pr, &ba, &th, &pt, &tr, &pm, &hr, &fo, &le, &sd, &op, error), error);
  for (int i = 0; i < count; i++) {
    snprintf(error, sizeof error, "CLASS does not use the setting %.100s", settings.name[i]);
    require(settings.read[i] ? _SUCCESS_ : _FAILURE_, error);
  }
}

int stencil(const double *nodes, int count, double x, int size, double *weights) {
  int above = 0;
  for (int end = count; above < end;) {
    int middle = (above + end) / 2;
    if (nodes[middle] < x) above = middle + 1;
    else end = middle;
  }
  int first = MIN(MAX(above - size / 2, 0), count - size);
  for (int i = 0; i < size; i++) {
    weights[i] = 1.;
    for (int j = 0; j < size; j++)
      if (j != i) weights[i] *= (x - nodes[first + j]) / (nodes[first + i] - nodes[first + j]);
  }
  return first;
}

int is_nonlinear_node(int index_tau) { return last_multipole > 1 && (fo.tau_size - 1 - index_tau) % NONLINEAR_STRIDE == 0; }

/* HMcode at every time would take longer than all the rest, and its correction is smooth. */
static void interpolate_nonlinear(void) {
  int count = 0, size = fo.k_size;
  double *correction = fo.nl_corr_density[fo.index_pk_m], nodes[fo.tau_size], *rows[fo.tau_size], weights[4];
  for (int i = 0; i < fo.tau_size; i++)
    if (is_nonlinear_node(i)) {
      nodes[count] = fo.tau[i];
      rows[count++] = correction + i * size;
    }
  for (int i = 0; i < fo.tau_size; i++) {
    if (is_nonlinear_node(i)) continue;
    int first = stencil(nodes, count, fo.tau[i], 4, weights);
    for (int k = 0; k < size; k++) {
      correction[i * size + k] = 1.;
      for (int n = 0; n < 4; n++) correction[i * size + k] += weights[n] * (rows[first + n][k] - 1.);
    }
  }
}

/* Planck's theta_star: where the optical depth is one without reionisation. CLASS's own counts that in. */
static double theta_star(void) {
  double row[ba.bg_size];
  int index, step = th.th_size;
  int first = 0; /* the table runs from today back, and reionisation starts after z_start_max */
  while (th.z_table[first] < pr.reionization_z_start_max) first++;
  double *visible = th.thermodynamics_table + th.index_th_exp_m_kappa, goal = visible[first * step] / _E_;
  for (index = first; visible[index * step] > goal; index++) continue;
  double low = log(visible[(index - 1) * step] / goal), high = log(visible[index * step] / goal);
  double z = th.z_table[index - 1] + (th.z_table[index] - th.z_table[index - 1]) * low / (low - high);
  require(background_at_z(&ba, z, long_info, inter_normal, &index, row), ba.error_message);
  return 100. * row[ba.index_bg_rs] / (row[ba.index_bg_ang_distance] * (1. + z));
}

static struct unlensed projected_by_class(void) {
  require(transfer_init(&pr, &ba, &th, &pt, &fo, &tr), tr.error_message);
  require(harmonic_init(&pr, &ba, &pt, &pm, &fo, &tr, &hr), hr.error_message);
  struct unlensed result = {hr.l_size[0], hr.l, malloc(hr.l_size[0] * sizeof(Spectra))};
  for (int i = 0; i < result.count; i++) {
    const double *cl = hr.cl[0] + i * hr.ct_size;
    Spectra row = {cl[hr.index_ct_tt], cl[hr.index_ct_te], cl[hr.index_ct_ee], 0., cl[hr.index_ct_pp]};
    memcpy(result.cl[i], row, sizeof row);
  }
  return result;
}

static Spectra *lensed_by_class(int l_max) {
  Spectra *lensed = calloc(l_max + 1, sizeof *lensed);
  require(lensing_init(&pr, &pt, &hr, &fo, &le), le.error_message);
  double cl[le.lt_size];
  for (int l = 2; l <= l_max; l++) {
    require(lensing_cl_at_l(&le, l, cl), le.error_message);
    Spectra row = {cl[le.index_lt_tt], cl[le.index_lt_te], cl[le.index_lt_ee], cl[le.index_lt_bb], cl[le.index_lt_pp]};
    memcpy(lensed[l], row, sizeof row);
  }
  return lensed;
}

static Spectra *lensed(int l_max) {
  int nearly_flat = fabs(ba.K) * pow(ba.conformal_age, 2) < MOST_CURVATURE;
  struct unlensed known = nearly_flat && !stock ? project(&pr, &ba, &th, &pt, &pm, &fo, tr.lcmb_rescale) : projected_by_class();
  if (stock) return lensed_by_class(l_max);
  return lensed_spectra(known, l_max);
}

/* D_l in microkelvin squared, and [L(L+1)]^2 C_L / 2 pi for the potential, from l = 2. */
static void write_results(double temperature) {
  const char *names[SPECTRA] = {"TT", "TE", "EE", "BB", "PP"};
  double d_l[last_multipole + 1];
  for (int s = 0; s < SPECTRA; s++) {
    for (int l = 2; l <= last_multipole; l++)
      d_l[l] = total_cl[l][s] * l * (l + 1.) / (2. * _PI_) * (s == PP ? l * (l + 1.) : pow(1e6 * temperature, 2));
    write_vector(names[s], d_l + 2, last_multipole - 1);
  }
  write_number("r_drag", th.rs_d);
  write_number("theta_star", theta_star());
  write_number("z_reio", th.z_reio);
  write_number("sigma8", fo.sigma8 ? fo.sigma8[fo.index_pk_m] : NAN);
}

int main(int argc, char **argv) {
  pthread_t watcher;
  if (argc <= FIRST_SETTING) return EXIT_FAILURE;
  pthread_create(&watcher, NULL, follow_parent, argv[1]);
  setrlimit(RLIMIT_CPU, &(struct rlimit){atoi(argv[2]), atoi(argv[2]) + 1});
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  last_multipole = atoi(argv[3]);
  open_exchange();

  read_settings((argc - FIRST_SETTING) / 2, argv + FIRST_SETTING);
  stock = le.has_lensed_cls;
  if (!stock) least_source_rate = 1. / 400.;
  finish(INPUT, _SUCCESS_, "");
  finish(BACKGROUND, background_init(&pr, &ba), ba.error_message);
  finish(THERMODYNAMICS, thermodynamics_init(&pr, &ba, &th), th.error_message);
  finish(PERTURBATIONS, perturbations_init(&pr, &ba, &th, &pt), pt.error_message);
  require(primordial_init(&pr, &pt, &pm), pm.error_message);
  require(fourier_init(&pr, &ba, &th, &pt, &pm, &fo), fo.error_message);
  if (fo.method != nl_none && last_multipole > 1) interpolate_nonlinear();
  finish(FOURIER, _SUCCESS_, "");
  if (last_multipole > 1) {
    total_cl = lensed(last_multipole);
    finish(LENSING, _SUCCESS_, "");
  }
  write_results(atof(argv[4]));
  return close_exchange();
}
