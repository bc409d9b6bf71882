"""The default method: learn the sampling law from the runs, then fit its likeliest features."""
