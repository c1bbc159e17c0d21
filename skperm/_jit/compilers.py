"""Numba compilers that keep the first run short.

By default, numba optimizes every helper and generates its machine code, and then repeats both in
each of its callers. Here a helper is only lowered to LLVM IR, which the kernels link.
"""

import sys
from functools import cache, partial
from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher

_OPTIONS = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def announce_compilation() -> None:
    """Tell the user, once in a process, why the first run is slow."""
    print("skperm is compiling its kernels. Later runs reuse them.", file=sys.stderr, flush=True)


class _KernelCompiler(Compiler):
    """The default compiler, with a notice. It runs only if the disk cache has no such kernel."""

    def compile_extra(self, func: Any) -> Any:
        announce_compilation()
        return super().compile_extra(func)


class _LinkOnlyLibrary(JITCodeLibrary):
    """A library that skips the module's optimization and code generation."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _HelperCompiler(Compiler):
    """Lowers a function to a `_LinkOnlyLibrary`."""

    def compile_extra(self, func: Any) -> Any:
        context = self.state.targetctx
        self.state.library = library = _LinkOnlyLibrary(context.codegen(), func.__qualname__)
        self.state.flags.no_compile = True
        # Numba identifies each specialization by its entry point, so that must be a new object.
        result = super().compile_extra(func)._replace(entry_point=partial(func))
        context.insert_user_function(result.entry_point, result.fndesc, [library])
        if not self.state.flags.forceinline:
            library.get_function(result.fndesc.mangled_name).add_function_attribute("noinline")
        return result


class KernelDispatcher(CPUDispatcher):
    """A module-level function that is compiled on its first call, with numba's `options`."""

    compiler_class: type[Compiler] = _KernelCompiler

    def __init__(self, function: Any, **options: Any) -> None:
        super().__init__(function, {}, _OPTIONS | options, pipeline_class=self.compiler_class)

    def __reduce__(self) -> Any:
        """Pickle the name, so that a worker finds the cached kernel."""
        return self.py_func.__qualname__

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Resolve a call, without a separate specialization for each constant argument."""
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)


class HelperDispatcher(KernelDispatcher):
    """A function that is compiled as part of its callers. A call from Python is interpreted."""

    compiler_class = _HelperCompiler

    def __call__(self, *args: Any) -> Any:
        return self.py_func(*args)

    def add_overload(self, cres: Any) -> None:
        """Record a specialization for kernels only, as it has no machine code."""
        self.overloads[tuple(cres.signature.args)] = cres
