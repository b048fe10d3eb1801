"""Everything that is done with Dask."""
