"""Dask collections as the partitions that the models' own code works on."""
