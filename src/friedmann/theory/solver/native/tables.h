/* The parts of a model that reach CLASS as tables. The patches call these. */
#ifndef TABLES_H
#define TABLES_H
#ifdef __cplusplus
extern "C" {
#endif

/* An extra background component. Without perturbations it is added to the background. With PPF ones it
 * takes the place of CLASS's fluid. */
enum extra_kind { extra_none, extra_smooth, extra_ppf };
extern enum extra_kind extra_kind;

/* In units of today's critical density. Any of them may be negative. */
struct extra_state {
  double rho, p, dp_dloga;
};
struct extra_state extra_at(double a);

/* All the dark energy as HMcode should see it: Lambda, the extra component and the field. */
struct extra_state late_dark_energy_at(double a);

/* The potential of the scalar field (order 0) or its derivatives, in units of today's critical density. */
double potential_at(double phi, int order);

/* The primordial spectrum over the power law, but at least 1e-4: CLASS interpolates its logarithm. */
double primordial_ratio_at(double k);

/* The primordial power for a sum over these wavenumbers. What the table does between them is shared among
 * the nearest two, so that a step counts where it is. Ask for the floor to take logarithms. */
void primordial_powers(const double *k, int count, int floored, double *powers);

/* Put that in place of the logarithm at one of the wavenumbers of P(k), if there is a table. */
void average_primordial(int index_k, double *log_power);

/* The sources are sampled as if they changed at least at this rate, in 1/Mpc. */
extern double least_source_rate;

/* Whether the non-linear correction is computed at this time. The driver interpolates the others. */
int is_nonlinear_node(int index_tau);

#ifdef __cplusplus
}
#endif
#endif
