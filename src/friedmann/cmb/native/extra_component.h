/* An extra background component, tabulated in ln a. The patch calls this; driver.c provides it. */
#ifndef EXTRA_COMPONENT_H
#define EXTRA_COMPONENT_H

/* Without perturbations it is added to the background. With PPF ones it takes the place of CLASS's fluid. */
enum extra_kind { extra_none, extra_smooth, extra_ppf };
extern enum extra_kind extra_kind;

/* In units of today's critical density. Any of them may be negative. */
struct extra_state {
  double rho, p, dp_dloga;
};
struct extra_state extra_at(double a);

#endif
