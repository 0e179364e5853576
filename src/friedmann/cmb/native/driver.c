/* One CLASS computation per process.
 *
 * Arguments: the parent's process id, the limit in processor seconds, the component's kind and number
 * of rows, then CLASS's settings as name, value, name, value...
 * Standard input: the component's rows (ln a, rho, p, dp/dln a), as doubles.
 * Standard output, as doubles: r_drag, 100 theta_star, z_reio, sigma8, then C_l TT, TE, EE for l = 2, 3...
 * Exit status REFUSED means that CLASS rejected the point, and standard error says why.
 */
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include "class.h"
#include "extra_component.h"

enum { REFUSED = 3, FIRST_SETTING = 5, COLUMNS = 3 };

enum extra_kind extra_kind;
static int rows;
static double *loga, *table, *curvature;

static void require(int status, const char *message) {
  if (status == _SUCCESS_) return;
  fputs(message, stderr);
  _exit(REFUSED);
}

struct extra_state extra_at(double a) {
  double x = a > 0. ? fmin(fmax(log(a), loga[0]), loga[rows - 1]) : loga[0], row[COLUMNS];
  int index;
  ErrorMsg error;
  require(array_interpolate_spline(loga, rows, table, curvature, COLUMNS, x, &index, row, COLUMNS, error), error);
  return (struct extra_state){row[0], row[1], row[2]};
}

static void read_component(void) {
  ErrorMsg error;
  loga = malloc(rows * sizeof(double));
  table = malloc(rows * COLUMNS * sizeof(double));
  curvature = malloc(rows * COLUMNS * sizeof(double));
  for (int i = 0; i < rows; i++)
    if (fread(loga + i, sizeof(double), 1, stdin) != 1 ||
        fread(table + i * COLUMNS, sizeof(double), COLUMNS, stdin) != COLUMNS)
      _exit(EXIT_FAILURE);
  require(array_spline_table_lines(loga, rows, table, COLUMNS, curvature, _SPLINE_EST_DERIV_, error), error);
}

/* A parent that is killed outright cannot stop its children, so they watch for it. */
static void *follow_parent(void *parent) {
  while (getppid() == atoi(parent)) usleep(100000);
  _exit(EXIT_FAILURE);
}

int main(int argc, char **argv) {
  static struct precision pr;
  static struct background ba;
  static struct thermodynamics th;
  static struct perturbations pt;
  static struct primordial pm;
  static struct fourier fo;
  static struct transfer tr;
  static struct harmonic hr;
  static struct lensing le;
  static struct distortions sd;
  static struct output op;
  struct file_content settings;
  ErrorMsg error;
  pthread_t watcher;

  if (argc <= FIRST_SETTING) return EXIT_FAILURE;
  pthread_create(&watcher, NULL, follow_parent, argv[1]);
  setrlimit(RLIMIT_CPU, &(struct rlimit){atoi(argv[2]), atoi(argv[2]) + 1});
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  /* CLASS prints its warnings on standard output, where the numbers go. */
  FILE *numbers = fdopen(dup(STDOUT_FILENO), "wb");
  dup2(STDERR_FILENO, STDOUT_FILENO);

  require(parser_init(&settings, (argc - FIRST_SETTING) / 2, "friedmann", error), error);
  for (int i = 0; i < settings.size; i++) {
    snprintf(settings.name[i], sizeof(FileArg), "%s", argv[FIRST_SETTING + 2 * i]);
    snprintf(settings.value[i], sizeof(FileArg), "%s", argv[FIRST_SETTING + 2 * i + 1]);
    settings.read[i] = _FALSE_;
  }
  require(input_read_from_file(&settings, &pr, &ba, &th, &pt, &tr, &pm, &hr, &fo, &le, &sd, &op, error), error);
  for (int i = 0; i < settings.size; i++) {
    snprintf(error, sizeof error, "CLASS does not use the setting %.100s", settings.name[i]);
    require(settings.read[i] ? _SUCCESS_ : _FAILURE_, error);
  }

  extra_kind = atoi(argv[3]);
  rows = atoi(argv[4]);
  if (extra_kind != extra_none) {
    read_component();
    ba.Omega0_lambda -= extra_at(1.).rho; /* Lambda closes the budget */
    if (extra_kind == extra_ppf) ba.Omega0_fld = extra_at(1.).rho;
  }

  require(background_init(&pr, &ba), ba.error_message);
  require(thermodynamics_init(&pr, &ba, &th), th.error_message);
  require(perturbations_init(&pr, &ba, &th, &pt), pt.error_message);
  require(primordial_init(&pr, &pt, &pm), pm.error_message);
  require(fourier_init(&pr, &ba, &th, &pt, &pm, &fo), fo.error_message);
  require(transfer_init(&pr, &ba, &th, &pt, &fo, &tr), tr.error_message);
  require(harmonic_init(&pr, &ba, &pt, &pm, &fo, &tr, &hr), hr.error_message);
  require(lensing_init(&pr, &pt, &hr, &fo, &le), le.error_message);

  double sigma8 = fo.method == nl_none ? NAN : fo.sigma8[fo.index_pk_m];
  double derived[] = {th.rs_d, 100. * th.rs_star / th.ra_star, th.z_reio, sigma8};
  fwrite(derived, sizeof derived, 1, numbers);
  double *cl = malloc(le.lt_size * sizeof(double));
  for (int l = 2; l <= le.l_lensed_max; l++) {
    require(lensing_cl_at_l(&le, l, cl), le.error_message);
    double row[] = {cl[le.index_lt_tt], cl[le.index_lt_te], cl[le.index_lt_ee]};
    fwrite(row, sizeof row, 1, numbers);
  }
  return fclose(numbers) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
