/* Dark matter that decays into radiation. The patch calls these. */
#ifndef DECAY_H
#define DECAY_H
#ifdef __cplusplus
extern "C" {
#endif

struct perturbations_workspace;

/* Whether the products of the decay are too smooth on this scale to need their hierarchy. */
int products_stream(double k, const struct perturbations_workspace *ppw);

/* Their (rho + p) theta then, once h' is known. */
double streaming_momentum(const double *y, const struct perturbations_workspace *ppw);

#ifdef __cplusplus
}
#endif
#endif
