/* A thermal history that is given as tables. The patch calls these. */
#ifndef THERMAL_H
#define THERMAL_H

/* Overwrites alpha and m_e, over today's values, if the call has a table of them. */
void tabulated_constants(double z, double *alpha, double *me);

/* The ionised fraction of hydrogen: the table's if there is one, and else `usual`. */
double ionised_fraction(double z, double usual);

/* The redshift at which reionisation starts: the table's last if there is one, and else `usual`. */
double start_of_reionisation(double usual);

#endif
