"""The metrics: each maps points to working coordinates, where one of three norms measures."""
