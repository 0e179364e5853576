/* The background and the thermal history, as the perturbations' equations ask for them a million times. */
#ifndef MEDIUM_H
#define MEDIUM_H
#ifdef __cplusplus
extern "C" {
#endif

/* Fill CLASS's pvecback (normal_info) and pvecthermo at a conformal time. */
void medium_at(double tau, double *background, double *thermal);

/* The same at one of the sources' times, without a cubic's error. */
void medium_at_source(int index_tau, double *background, double *thermal);

#ifdef __cplusplus
}
#endif
#endif
