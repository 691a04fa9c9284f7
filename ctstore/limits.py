"""What ctstore refuses. docs/guarantees.md lists the same figures."""

MAX_DIM = 65_536
MAX_ID_BYTES = 500
MAX_LINE_BYTES = 16 << 20
MAX_MAGNITUDE = 1e150  # squares of differences, summed over MAX_DIM columns, stay finite
MAX_K = 10_000_000
MAX_LEAF_SIZE = 16_384
MAX_CLOCK_LEAD_SECONDS = 86_400
