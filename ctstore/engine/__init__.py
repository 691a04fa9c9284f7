"""One store's state, and how it is logged, checkpointed, recovered and read by other processes."""
