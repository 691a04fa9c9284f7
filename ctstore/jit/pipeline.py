"""numba's pipeline, less the work that ctstore's kernels never need.

Kernels allocate nothing, so arrays go without reference counts, and helpers are compiled only as
part of kernels. Together these halve the time that the first run takes.
"""

from types import SimpleNamespace
from typing import Any

from numba.core import codegen, compiler, compiler_machinery, typed_passes


class _HelperLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Code to be linked into kernels, and never optimised or run by itself."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _Lighten(compiler_machinery.FunctionPass):  # type: ignore[misc]
    _name = "ctstore_lighten"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        state.targetctx = state.targetctx.subtarget(enable_nrt=False)
        if state.flags.no_cpython_wrapper:
            state.library = _HelperLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
        return True


class Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_Lighten, typed_passes.NoPythonSupportedFeatureValidation)
        passes.finalize()
        return [passes]
