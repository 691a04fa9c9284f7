"""The k-center solvers and coresets. They see points only through a `Source`."""
