"""Borrowed arrays and records, for which numba counts no references.

Numba updates reference counts around inlined helpers that branch, which takes longer than the
helpers do. It also passes a NamedTuple as one argument for each stride and extent of each array.
"""

from typing import Any

from numba import extending, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate, infer_getattr

from .intrinsics import intrinsic


def _clear_meminfo(context: Any, builder: Any, numba_type: Any, value: Any) -> Any:
    """Emit `value`, with a null owner in each array that it contains."""
    if isinstance(numba_type, types.Array):
        view = context.make_array(numba_type)(context, builder, value)
        view.meminfo = cgutils.get_null_value(view.meminfo.type)
        return view._getvalue()  # noqa: SLF001 (numba documents this for extensions)
    for index, item_type in enumerate(getattr(numba_type, "types", ())):
        item = _clear_meminfo(context, builder, item_type, builder.extract_value(value, index))
        value = builder.insert_value(value, item, index)
    return value


@intrinsic
def strip_refcounts(_: Any, arrays: Any) -> Any:
    """Return views of `arrays`, an array or a nested tuple. The originals must stay alive."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return _clear_meminfo(context, builder, arrays, args[0])

    return arrays(arrays), generate


class _Reference(types.Type):
    """A pointer to a NamedTuple, whose fields can be read by name."""

    def __init__(self, record: Any) -> None:
        super().__init__(f"skperm.Reference({record})")
        self.record = record

    def get_field_type(self, name: str) -> Any:
        field_type = self.record[self.record.fields.index(name)]
        return _Reference(field_type) if hasattr(field_type, "fields") else field_type


@extending.register_model(_Reference)
class _ReferenceModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, reference: _Reference) -> None:
        pointer = manager.lookup(reference.record).get_value_type().as_pointer()
        super().__init__(manager, reference, pointer)


@infer_getattr
class _ReferenceAttributes(AttributeTemplate):
    key = _Reference

    def generic_resolve(self, reference: _Reference, name: str) -> Any:  # type: ignore[override]
        return reference.get_field_type(name)


@extending.lower_getattr_generic(_Reference)
def _load_field(context: Any, builder: Any, reference: _Reference, pointer: Any, name: str) -> Any:
    address = cgutils.gep_inbounds(builder, pointer, 0, reference.record.fields.index(name))
    field_type = reference.get_field_type(name)
    if isinstance(field_type, _Reference):
        return address
    return _clear_meminfo(context, builder, field_type, builder.load(address))


@intrinsic
def borrow(_: Any, record: Any) -> Any:
    """Return a reference to `record`, a kernel's NamedTuple argument, for the kernel's helpers."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return cgutils.alloca_once_value(builder, args[0])

    return _Reference(record)(record), generate
