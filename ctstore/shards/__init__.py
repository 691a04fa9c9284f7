"""Several stores that answer as one: a union of ordinary stores, or a sharded store on Dask.

A `part` is one store's snapshot. `view` and `source` join parts wherever they are, and
`union` and `sharded` are the handles. Dask is imported only for a sharded store.
"""
