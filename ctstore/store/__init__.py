"""The Python API: stores, snapshots and their answers."""
