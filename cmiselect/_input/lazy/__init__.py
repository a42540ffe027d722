"""Tables that may be larger than memory: polars lazy frames, Dask frames and DuckDB relations."""
