"""Durable bytes: checksummed pages in LMDB, the log, the cache and the lock."""
