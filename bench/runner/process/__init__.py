"""Where a run happens: in a process of its own, here or on a Dask worker."""
