"""The default method: a warped Gaussian process with an ANOVA kernel, as a sparse orthonormal expansion."""
