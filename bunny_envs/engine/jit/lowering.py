"""Shorter LLVM IR for what kernels do most: calling each other, and indexing a record's arrays.

Numba writes dozens of instructions for each, which take long to print, parse and optimise away.
"""

from typing import Any

from llvmlite import ir
from numba.core import callconv, cgutils, lowering, types
from numba.core.ir import Assign
from numba.np import arrayobj

_INT = ir.IntType(64)


def call_part(context: Any, builder: Any, part: Any, signature: Any, values: Any) -> Any:
    """Call a compiled kernel. If it raises, it describes the error in its caller's own place."""
    context.add_linking_libs([part.library])
    if hasattr(builder, "_in_try_block") or isinstance(signature.return_type, types.Optional):
        return context.call_internal(builder, part.fndesc, signature, values)
    kind = context.call_conv.get_function_type(part.fndesc.restype, part.fndesc.argtypes)
    callee = cgutils.get_or_insert_function(builder.module, kind, part.fndesc.mangled_name)
    result = cgutils.alloca_once(builder, callee.args[0].type.pointee)
    arguments = context.get_arg_packer(signature.args).as_arguments(builder, values)
    status = builder.call(callee, [result, builder.function.args[1], *arguments])
    fine = (
        builder.icmp_signed("==", status, code)
        for code in (callconv.RETCODE_OK, callconv.RETCODE_NONE)
    )
    with cgutils.if_unlikely(builder, builder.not_(builder.or_(*fine))):
        builder.ret(status)
    return context.get_returned_value(builder, signature.return_type, builder.load(result))


class Lowering(lowering.Lower):  # type: ignore[misc]
    """Keeps variables in registers, and uses the shape of a record's array as a constant."""

    def init(self) -> None:
        super().init()
        self.context.post_lowering = lambda module, library: None  # it links Numba's allocator

    def _find_singly_assigned_variable(self) -> None:
        """Numba gives a slot on the stack to each that two blocks use, which SSA makes needless."""
        assigned: set[str] = set()
        on_stack: set[str] = set()
        for statement in (each for block in self.blocks.values() for each in block.body):
            names = [variable.name for variable in statement.list_vars()]
            target = statement.target.name if isinstance(statement, Assign) else None
            if target:
                names.remove(target)
            on_stack.update(name for name in names if name not in assigned)  # not yet lowered
            if target:
                (on_stack if target in assigned else assigned).add(target)
        self._singly_assigned_vars = assigned - on_stack
        self._blk_local_varmap: dict[str, Any] = {}

    def lower_expr(self, kind: Any, expression: Any) -> Any:
        if expression.op == "getattr" and isinstance(kind, types.NestedArray):
            record = self.typeof(expression.value.name)
            if isinstance(record, types.Record) and record.typeof(expression.attr) == kind:
                offset = record.offset(expression.attr)
                return self._array(kind, self.loadvar(expression.value.name), offset)
        return super().lower_expr(kind, expression)

    def lower_getitem(self, kind: Any, expression: Any, array: Any, index: Any, called: Any) -> Any:
        if (item := self._item(array, index)) is None:
            return super().lower_getitem(kind, expression, array, index, called)
        value = arrayobj.load_item(self.context, self.builder, self.typeof(array.name), item)
        return self.context.cast(self.builder, value, called.return_type, kind)

    def lower_setitem(self, array: Any, index: Any, value: Any, called: Any) -> Any:
        if (item := self._item(array, index)) is None:
            return super().lower_setitem(array, index, value, called)
        kind = self.typeof(array.name)
        stored = self._cast_var(value, called.args[2])
        stored = self.context.cast(self.builder, stored, called.args[2], kind.dtype)
        return arrayobj.store_item(self.context, self.builder, kind, stored, item)

    def _array(self, kind: Any, record: Any, offset: int) -> Any:
        model = self.context.data_model_manager[kind]
        sizes = {
            "nitems": kind.nitems,
            "itemsize": kind.size,
            "shape": list(kind.shape),
            "strides": list(kind.strides),
        }
        array = model.get_value_type()([sizes.get(field) for field in model._fields])
        item = self.context.get_data_type(kind.dtype)
        data = cgutils.get_record_member(self.builder, record, offset, item)
        return model.set(self.builder, array, data, "data")

    def _item(self, array: Any, index: Any) -> Any:
        """The address of one item of a record's array, or None for any other kind of indexing."""
        kind, given = self.typeof(array.name), self.typeof(index.name)
        axes = given.types if isinstance(given, types.BaseTuple) else [given]
        whole = all(isinstance(axis, types.Integer) for axis in axes)
        if not (isinstance(kind, types.NestedArray) and whole and len(axes) == kind.ndim):
            return None
        context, builder, value = self.context, self.builder, self.loadvar(index.name)
        values = [value] if axes == [given] else cgutils.unpack_tuple(builder, value)
        places = [context.cast(builder, *x, types.intp) for x in zip(values, axes, strict=True)]
        data = context.data_model_manager[kind].get(builder, self.loadvar(array.name), "data")
        shape, checked = list(map(_INT, kind.shape)), context.enable_boundscheck
        return cgutils.get_item_pointer2(
            context, builder, data, shape, None, "C", places, boundscheck=checked
        )
