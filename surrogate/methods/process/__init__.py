"""The Gaussian process of orthonormal features, whose kernel is learned from the runs."""
