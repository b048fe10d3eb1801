"""The automatic models: a Gaussian process with a tuned kernel, blended with a linear model."""
