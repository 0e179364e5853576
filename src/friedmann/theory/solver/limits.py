from friedmann.theory.spectra import beyond_limits as beyond_limits
