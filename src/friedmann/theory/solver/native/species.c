/* A block of linear equations in synchronous gauge. cosmology/parts/dark/system.py makes its three tables:
 *
 *   species_background     ln a, and the members of struct species_state
 *   species_terms          a row for each term: its stage, output, input and power of k, in the order of stages
 *   species_coefficients   ln a, and a column for each term
 *
 * Each output is the sum of coefficient(a) k^power input. The variables follow the named inputs, and their
 * slopes or first values follow the named outputs. DELTA_C is added to what CLASS has for cold dark matter.
 */
#include "driver.h"
#include "species.h"

enum { STRESS, SLOPES, START, STAGES };
enum { IN_DELTA_C, H_PRIME, ETA, ETA_PRIME, THETA_TOTAL, DELTA_GAMMA, THETA_GAMMA, INPUTS };
enum { DELTA_RHO, MOMENTUM, DELTA_P, SHEAR, MATTER_MOMENTUM, DELTA_C, OUTPUTS };
static const double HMCODE_START = 0.02, RECOMBINATION = 1. / 1090.;

int has_species, species_size;
static struct table *background, *coefficients;
static struct term {
  int output, input, power;
  double k_power;
} *terms;
static int first_term[STAGES + 1];
static double *row, *in, *out;

struct species_state species_at(double a) {
  struct species_state state = {.dark_matter_ratio = 1.};
  if (has_species) look_up(background, log(a), (double *)&state);
  return state;
}

/* rho a^3 of every kind of dark matter, and the density of what has decayed. */
static void dark_matter_at(double a, double *comoving, double *decayed) {
  double values[ba.bg_size], critical = pow(ba.H0, 2);
  int index;
  *comoving = ba.Omega0_cdm * species_at(a).dark_matter_ratio;
  *decayed = 0.;
  if (!ba.has_dcdm) return;
  require(background_at_z(&ba, 1. / a - 1., normal_info, inter_normal, &index, values), ba.error_message);
  *comoving += values[ba.index_bg_rho_dcdm] * pow(a, 3) / critical;
  *decayed = values[ba.index_bg_rho_dr] / critical;
}

/* As for dark energy, what happened before HMCODE_START is in the linear spectrum already. */
struct late_species late_species_at(double a) {
  if (!has_species && !ba.has_dcdm) return (struct late_species){0.};
  double late = fmin(fmax(a, HMCODE_START), 1.), today, then, decayed;
  struct species_state state = species_at(late);
  dark_matter_at(1., &today, &decayed);
  dark_matter_at(late, &then, &decayed);
  double rho = state.rho + decayed;
  return (struct late_species){(then - today) / pow(a, 3), rho, a < late ? -rho : state.p + decayed / 3.};
}

static void read_mode(double k, const double *y, const struct perturbations_workspace *ppw) {
  static double last_k;
  for (int i = 0; k != last_k && i < first_term[STAGES]; i++) terms[i].k_power = pow(k, terms[i].power);
  last_k = k;
  look_up(coefficients, log(ppw->pvecback[ba.index_bg_a]), row);
  in[IN_DELTA_C] = y[ppw->pv->index_pt_delta_cdm];
  in[ETA] = y[ppw->pv->index_pt_eta];
  for (int i = 0; i < species_size; i++) in[INPUTS + i] = y[ppw->pv->index_pt_species + i];
}

static void sum_terms(int stage) {
  memset(out, 0, (OUTPUTS + species_size) * sizeof *out);
  for (int i = first_term[stage]; i < first_term[stage + 1]; i++)
    out[terms[i].output] += row[i] * terms[i].k_power * in[terms[i].input];
}

static void give(double *y, const struct perturbations_vector *pv) {
  y[pv->index_pt_delta_cdm] += out[DELTA_C];
  for (int i = 0; i < species_size; i++) y[pv->index_pt_species + i] = out[OUTPUTS + i];
}

void start_species(double k, double eta, struct perturbations_workspace *ppw) {
  double *y = ppw->pv->y;
  read_mode(k, y, ppw);
  in[ETA] = eta;
  in[DELTA_GAMMA] = y[ppw->pv->index_pt_delta_g];
  in[THETA_GAMMA] = y[ppw->pv->index_pt_theta_g];
  sum_terms(START);
  give(y, ppw->pv);
}

double add_species_stress(double k, const double *y, struct perturbations_workspace *ppw) {
  const double critical = ba.H0 * ba.H0;
  read_mode(k, y, ppw);
  sum_terms(STRESS);
  ppw->delta_rho += critical * out[DELTA_RHO];
  ppw->rho_plus_p_theta += critical * out[MOMENTUM];
  ppw->delta_p += critical * out[DELTA_P];
  ppw->rho_plus_p_shear += critical * out[SHEAR];
  if (ba.has_fld) { /* only PPF asks for it */
    struct species_state state = species_at(ppw->pvecback[ba.index_bg_a]);
    ppw->rho_plus_p_tot += critical * (state.rho + state.p);
  }
  return critical * out[MATTER_MOMENTUM];
}

void add_species_slopes(double *dy, struct perturbations_workspace *ppw) {
  in[H_PRIME] = ppw->pvecmetric[ppw->index_mt_h_prime];
  in[ETA_PRIME] = ppw->pvecmetric[ppw->index_mt_eta_prime];
  in[THETA_TOTAL] = ppw->rho_plus_p_theta / (ppw->pvecback[ba.index_bg_rho_tot] + ppw->pvecback[ba.index_bg_p_tot]);
  sum_terms(SLOPES);
  give(dy, ppw->pv);
}

AFTER(INPUT) {
  if (!(background = find_table("species_background"))) return;
  const struct table *listed = find_table("species_terms");
  coefficients = find_table("species_coefficients");
  require(!listed || !coefficients || pt.gauge != synchronous, "further species need their terms, and the synchronous gauge");
  has_species = _TRUE_;
  terms = calloc(listed->rows, sizeof *terms);
  for (int i = 0; i < listed->rows; i++) {
    const double *term = listed->values + i * listed->columns;
    terms[i] = (struct term){term[1], term[2], term[3]};
    for (int later = term[0] + 1; later <= STAGES; later++) first_term[later] = i + 1;
    species_size = MAX(species_size, 1 + MAX(terms[i].output - OUTPUTS, terms[i].input - INPUTS));
  }
  row = calloc(listed->rows, sizeof *row);
  in = calloc(INPUTS + species_size, sizeof *in);
  out = calloc(OUTPUTS + species_size, sizeof *out);
  ba.Omega0_lambda -= species_at(1.).rho; /* Lambda closes the budget */
}

/* HyRec's corrections take the matter's density, which must be that of its own time. */
AFTER(BACKGROUND) { ba.Omega0_nfsm += ba.Omega0_cdm * (species_at(RECOMBINATION).dark_matter_ratio - 1.); }
