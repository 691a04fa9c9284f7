"""How kernels are declared, compiled and run, and the containers that they share."""

from ctstore.jit.compiler import helper, inline, intrinsic, kernel
from ctstore.jit.struct import Struct, callback

__all__ = ["Struct", "callback", "helper", "inline", "intrinsic", "kernel"]
