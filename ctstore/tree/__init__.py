"""The weighted (α, β) cover tree with buckets: its updates and its searches."""
