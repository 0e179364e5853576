/* A law of gravity, as mu(a, k) and Sigma(a, k). The patch calls this. */
#ifndef GRAVITY_H
#define GRAVITY_H
#ifdef __cplusplus
extern "C" {
#endif

struct perturbations_workspace;

/* After Einstein's equations in synchronous gauge: replace their metric by that of the law, if there is one. */
void modify_metric(double k, const double *y, struct perturbations_workspace *ppw);

#ifdef __cplusplus
}
#endif
#endif
