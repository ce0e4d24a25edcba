"""A faster way through Numba's compiler: a kernel and its callees are optimized once, together.

Numba optimizes every function and generates its machine code, then links it into its caller and
does both again. A callee five calls deep is compiled six times, and only the last result runs.
Here a function stays as LLVM IR until something asks for its address.

The classes here extend Numba's internal ones, so pyproject.toml limits Numba's version. They
apply only to this library's kernels, and other Numba code in the process compiles as usual.
"""

import collections
import contextlib
import gc
from collections.abc import Iterator
from typing import Any

from numba.core import (
    analysis,
    codegen,
    compiler,
    compiler_machinery,
    environment,
    ir,
    lowering,
    targetconfig,
    typed_passes,
    types,
)
from numba.core.runtime import rtsys
from numba.extending import models, register_model


class Pipeline(compiler.Compiler):
    """Numba's pipeline, with `_Lowering`, and with callees shared between more callers."""

    def define_pipelines(self) -> list[Any]:
        """Return the passes to run."""
        # Numba compiles a callee again for each value of these flags, which are a copy of the
        # caller's. The discarded ones concern the caller alone.
        flags = targetconfig.ConfigStack().top()
        for name in ("forceinline", "no_cpython_wrapper", "release_gil", "enable_looplift"):
            flags.discard(name)
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (_LoweringPass if step is typed_passes.NativeLowering else step, description)
            for step, description in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]


@contextlib.contextmanager
def defer_code_generation(target_context: Any) -> Iterator[None]:
    """Compile into `_LazyLibrary` objects in this block. Hold Numba's compiler lock around it."""
    rtsys.initialize(target_context)  # first, since other Numba code needs the runtime loaded
    overrides = {
        "_internal_codegen": _LazyCodegen(target_context.codegen()),
        # Numba gives each of its own implementations a C wrapper, which no kernel calls.
        "create_cfunc_wrapper": lambda *_: None,
    }
    attributes = vars(target_context)
    originals = {name: attributes[name] for name in overrides if name in attributes}
    was_collecting = gc.isenabled()
    try:
        attributes.update(overrides)
        gc.disable()  # the compiler allocates millions of objects, and most live until it returns
        yield
    finally:
        for name in overrides:
            del attributes[name]
        attributes.update(originals)
        if was_collecting:
            gc.enable()


@register_model(types.NamedTuple)
class _NamedTupleModel(models.TupleModel):
    """Passes a named tuple of this library as one value. Any other is passed as Numba does.

    Numba passes seven values for each array, so a call with a workspace takes 400 instructions.
    """

    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type)
        self._is_one_value = numba_type.instance_class.__module__.startswith("lib.")

    def get_argument_type(self) -> Any:
        return self.get_value_type() if self._is_one_value else super().get_argument_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value if self._is_one_value else super().as_argument(builder, value)

    def from_argument(self, builder: Any, value: Any) -> Any:
        return value if self._is_one_value else super().from_argument(builder, value)


class _Lowering(lowering.Lower):
    """Emits less IR for a function without reference counting.

    Numba keeps a variable in a stack slot if several blocks use it, and zeroes the slot after its
    last use. Each access to a named tuple's field then loads all of its fields.
    """

    def _find_singly_assigned_variable(self) -> None:
        super()._find_singly_assigned_variable()
        if self.context.enable_nrt or self.func_ir.func_id.is_generator:
            return
        # The entry block dominates every use, so what only it assigns needs no slot.
        assignment_counts = collections.Counter(
            statement.target.name
            for block in self.blocks.values()
            for statement in block.find_insts(ir.Assign)
        )
        self._singly_assigned_vars |= {
            statement.target.name
            for statement in self.blocks[self.firstblk].find_insts(ir.Assign)
            if assignment_counts[statement.target.name] == 1
        } - analysis.must_use_alloca(self.blocks)

    def delvar(self, name: str) -> None:
        if self.context.enable_nrt:
            super().delvar(name)


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _LoweringPass(typed_passes.NativeLowering):
    _name = "compact_native_lowering"
    lowering_class = _Lowering


class _LazyLibrary(codegen.JITCodeLibrary):
    """The LLVM module of one function, which is optimized and loaded only if it is called."""

    _is_deferred = False

    def finalize(self) -> None:
        self._raise_if_finalized()
        self._finalized = self._is_deferred = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        if self._is_deferred:
            # Numba asks every function for its Python wrapper, which a callee lacks.
            if all(function.name != name for function in self.get_defined_functions()):
                return 0
            self._generate_code()
        return super().get_pointer_to_function(name)

    def _get_module_for_linking(self) -> Any:
        self._ensure_finalized()
        if self._is_deferred:  # a caller needs this function's callees too
            for library in dict.fromkeys(self._linking_libraries):
                self._final_module.link_in(library._get_module_for_linking(), preserve=True)
            self._linking_libraries.clear()
        return super()._get_module_for_linking()

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout
        for function in ll_module.functions:
            if not function.is_declaration:  # Numba builds a pass pipeline for these too
                pass_manager, pass_builder = self._codegen._function_pass_manager()
                pass_manager.run(function, pass_builder)

    def _generate_code(self) -> None:
        """Link, optimize and load the module, and bind each function to its Python globals."""
        self._finalized = self._is_deferred = False
        self._shared_module = None
        super().finalize()
        for variable in self._final_module.global_variables:
            if (callee_environment := environment.lookup_environment(variable.name)) is not None:
                self._codegen.set_env(variable.name, callee_environment)


class _LazyCodegen(codegen.JITCPUCodegen):
    """Creates a `_LazyLibrary` for each function, in the execution engine of `parent`."""

    _library_class = _LazyLibrary

    def __init__(self, parent: codegen.JITCPUCodegen) -> None:
        self.__dict__.update(vars(parent))

    def set_env(self, env_name: str, env: Any) -> None:
        if self._engine.is_symbol_defined(env_name):  # or else `_generate_code` sets it
            super().set_env(env_name, env)
