/* Species beyond CLASS's own, and dark matter that does not dilute as a^-3. The patch calls these. */
#ifndef SPECIES_H
#define SPECIES_H
#ifdef __cplusplus
extern "C" {
#endif

struct perturbations_workspace;

/* Whether the call has any, and how many variables they add to a scalar mode. */
extern int has_species, species_size;

/* In units of today's critical density. `radiation` is the part that counts at nucleosynthesis. */
struct species_state {
  double dark_matter_ratio, rho, p, dp_dloga, radiation;
};
struct species_state species_at(double a);

/* What HMcode's H(a) lacks: dark matter beyond today's times a^-3, and the species. */
struct late_species {
  double matter, rho, p;
};
struct late_species late_species_at(double a);

void start_species(double k, double eta, struct perturbations_workspace *ppw);
/* Adds to the workspace's totals, and returns the dark matter's momentum. */
double add_species_stress(double k, const double *y, struct perturbations_workspace *ppw);
/* After add_species_stress and Einstein's equations, at the same time. */
void add_species_slopes(double *dy, struct perturbations_workspace *ppw);

#ifdef __cplusplus
}
#endif
#endif
