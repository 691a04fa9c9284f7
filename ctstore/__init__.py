"""A persistent streaming engine for k-center clustering."""

from ctstore.errors import Error

__all__ = ["Error"]
