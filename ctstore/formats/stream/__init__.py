"""An ingest's second thread, which turns inputs into batches for the store."""
