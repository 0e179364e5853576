/* Dark energy, a field's potential and the primordial spectrum, for the patched lines of CLASS.
 *
 *   smooth_dark_energy, ppf_dark_energy   ln a, rho, p, dp/dln a
 *   potential                             phi, V, V', V"
 *   field                                 one row: phi at rest at a = 1e-14, and the field's density today
 *   primordial                            ln k, the ratio to the power law
 */
#include "driver.h"
#include "tables.h"

enum { COLUMNS = 3 };

enum extra_kind extra_kind;
static struct table *component, *potential, *primordial;

struct extra_state extra_at(double a) {
  double row[COLUMNS];
  look_up(component, a > 0. ? log(a) : -INFINITY, row);
  return (struct extra_state){row[0], row[1], row[2]};
}

double potential_at(double phi, int order) {
  double row[COLUMNS];
  look_up(potential, phi, row);
  return row[order];
}

static const double LEAST_RATIO = 1e-4, PRIMORDIAL_STEP = 5e-4;

static double exact_ratio(double log_k) {
  double ratio = 1.;
  if (primordial) look_up(primordial, log_k, &ratio);
  return ratio;
}

double primordial_ratio_at(double k) { return primordial ? fmax(exact_ratio(log(k)), LEAST_RATIO) : 1.; }

static double power_law(double k) {
  double power;
  require(primordial_analytic_spectrum(&pm, 0, 0, k, &power), pm.error_message);
  return power / primordial_ratio_at(k);
}

void primordial_powers(const double *k, int count, int floored, double *powers) {
  double *x = calloc(4 * count, sizeof *x), *ratio = x + count, *missed = ratio + count, *width = missed + count, weights[4];
  for (int i = 0; i < count; i++) ratio[i] = exact_ratio(x[i] = log(k[i]));
  for (int i = 0; primordial && i < count - 1; i++) {
    double step = x[i + 1] - x[i];
    width[i] += step / 2., width[i + 1] += step / 2.;
    /* The first modes of a closed universe stand alone. */
    if (ba.K > 0. && k[i + 1] - k[i] < 1.1 * sqrt(ba.K) && k[i + 1] - k[i] > 0.99 * sqrt(ba.K)) continue;
    for (int n = 0, samples = step / PRIMORDIAL_STEP + 2; n < samples; n++) {
      double u = (n + 0.5) / samples, error = exact_ratio(x[i] + u * step);
      for (int first = stencil(x, count, x[i] + u * step, 4, weights), j = 0; j < 4; j++) error -= weights[j] * ratio[first + j];
      missed[i] += (1. - u) * error * step / samples;
      missed[i + 1] += u * error * step / samples;
    }
  }
  for (int i = 0; i < count; i++)
    powers[i] = power_law(k[i]) * (primordial ? fmax(ratio[i] + missed[i] / width[i], floored ? LEAST_RATIO : -INFINITY) : 1.);
  free(x);
}

void average_primordial(int index_k, double *log_power) {
  static double *powers;
  if (!primordial) return;
  if (!powers) primordial_powers(fo.k, fo.k_size_extra, _TRUE_, powers = malloc(fo.k_size_extra * sizeof *powers));
  *log_power = log(powers[index_k]);
}

/* HMcode's growth has no radiation, so dark energy before z = 49 would count for far too much in it. There
 * the density is held: what happened earlier is in the linear spectrum already. */
struct extra_state late_dark_energy_at(double a) {
  double late = fmin(fmax(a, 0.02), 1.);
  struct extra_state sum = {ba.Omega0_lambda, -ba.Omega0_lambda};
  if (extra_kind != extra_none) {
    sum.rho += extra_at(late).rho;
    sum.p += extra_at(late).p;
  }
  if (ba.has_scf) {
    double row[ba.bg_size], critical = pow(ba.H0, 2);
    int index;
    require(background_at_z(&ba, 1. / late - 1., long_info, inter_normal, &index, row), ba.error_message);
    sum.rho += row[ba.index_bg_rho_scf] / critical;
    sum.p += row[ba.index_bg_p_scf] / critical;
  }
  if (a < late) sum.p = -sum.rho;
  return sum;
}

AFTER(INPUT) {
  if ((component = find_table("ppf_dark_energy"))) extra_kind = extra_ppf;
  else if ((component = find_table("smooth_dark_energy"))) extra_kind = extra_smooth;
  potential = find_table("potential");
  primordial = find_table("primordial");

  /* Lambda closes the budget. */
  if (extra_kind != extra_none) ba.Omega0_lambda -= extra_at(1.).rho;
  if (extra_kind == extra_ppf) ba.Omega0_fld = extra_at(1.).rho;
  if (potential) {
    double phi_start = find_table("field")->values[0], field_today = find_table("field")->values[1];
    ba.Omega0_lambda -= field_today;
    ba.Omega0_scf = 1.; /* only a switch: the density follows from the potential */
    ba.scf_parameters = calloc(1, sizeof(double));
    ba.attractor_ic_scf = _FALSE_;
    ba.phi_ini_scf = phi_start;
    ba.phi_prime_ini_scf = 0.;
  }
}

/* The perturbations see V' and V" only at the rows of the background, which must add up to the changes in V and
 * V'. What they miss is weighed by its effect on the metric. */
static void require_resolved_potential(void) {
  ErrorMsg error;
  for (int i = 1; i < ba.bt_size; i++) {
    const double *now = ba.background_table + i * ba.bg_size, *before = now - ba.bg_size;
    double step = now[ba.index_bg_phi_scf] - before[ba.index_bg_phi_scf], missed[2];
    const int orders[] = {ba.index_bg_V_scf, ba.index_bg_dV_scf, ba.index_bg_ddV_scf};
    for (int n = 0; n < 2; n++)
      missed[n] = fabs(now[orders[n]] - before[orders[n]] - step * (now[orders[n + 1]] + before[orders[n + 1]]) / 2.);
    double speed = fabs(step) / (ba.loga_table[i] - ba.loga_table[i - 1]);
    if (missed[0] + speed * missed[1] < 0.3 * pow(now[ba.index_bg_H], 2)) continue;
    snprintf(error, sizeof error, "the field crosses a step or a kink of its potential, near phi = %.4g, too quickly "
             "for its perturbations to follow: smooth it", now[ba.index_bg_phi_scf]);
    require(_FAILURE_, error);
  }
}

/* CLASS solves a field's equation afresh, and must arrive at the density that closed the budget. */
AFTER(BACKGROUND) {
  double h_today = ba.background_table[(ba.bt_size - 1) * ba.bg_size + ba.index_bg_H];
  require(potential && !(fabs(h_today / ba.H0 - 1.) < 1e-4), "its solution for the field does not end at the model's density today");
  if (potential) require_resolved_potential();
}
