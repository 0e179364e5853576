/* Dark matter that scatters on baryons. The patch calls this. */
#ifndef SCATTERING_H
#define SCATTERING_H
#ifdef __cplusplus
extern "C" {
#endif

/* Whether the drag relaxes so often between these times that an implicit integrator is faster. */
int scattering_is_stiff(double tau_start, double tau_end);

#ifdef __cplusplus
}
#endif
#endif
