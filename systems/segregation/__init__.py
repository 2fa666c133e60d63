"""The segregated and fullstream detection systems of Trowitzsch et al., and their extensions."""
