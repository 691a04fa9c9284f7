"""Programs for those who work on ctstore."""
