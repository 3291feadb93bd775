"""Other agents, set up to do the same work with the same provider."""
