"""Methods that turn a Target into a Posterior. Nothing here knows cosmology."""
