#ifndef TENSORS_H
#define TENSORS_H
#ifdef __cplusplus
extern "C" {
#endif

/* The tensors' primordial spectrum over their power law. */
double tensor_ratio_at(double k);

#ifdef __cplusplus
}
#endif
#endif
