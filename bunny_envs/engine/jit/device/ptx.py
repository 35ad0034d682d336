"""From a linked module to PTX, refusing whatever a GPU cannot compute exactly as the CPU does."""

import re
from functools import cache

import llvmlite.binding as llvm

from bunny_envs.errors import KernelError

_TRIPLE = "nvptx64-nvidia-cuda"
# LLVM ends the process on an intrinsic that it cannot translate, so only these get that far.
_EXACT = re.compile(
    r"llvm\.(nvvm|assume|lifetime|experimental\.noalias|trap|mem(set|cpy|move)|vector\.reduce"
    r"|[su](min|max|cmp)|[su](add|sub|mul)\.(sat|with)|abs|ct(pop|lz|tz)|fsh[lr]|bswap|bitreverse"
    r"|fabs|copysign|sqrt|floor|ceil|trunc|rint|nearbyint|round(even)?|(min|max)(num|imum)"
    r"|is\.fpclass)\b"
)
# For a GPU, LLVM zeroes memory a byte at a time. This takes the widest store that fits.
_ZEROING = re.compile(
    r"(?:tail )?call void @llvm\.memset\.p0\.i64\(ptr [^%]*(%\S+), i8 0, i64 (%\S+|\d\d+), .*"
)
_ZERO_STEP = """
try{0}:
  %low{0} = urem i64 %address, {0}
  %aligned{0} = icmp eq i64 %low{0}, 0
  %room{0} = icmp uge i64 %left, {0}
  %fits{0} = and i1 %aligned{0}, %room{0}
  br i1 %fits{0}, label %store{0}, label %{1}
store{0}:
  store {2} zeroinitializer, ptr %place, align {0}
  br label %stored
"""
_ZERO = f"""
define internal void @zero(ptr %start, i64 %length) {{
entry:
  br label %next
next:
  %done = phi i64 [0, %entry], [%more, %stored]
  %place = getelementptr i8, ptr %start, i64 %done
  %address = ptrtoint ptr %place to i64
  %left = sub i64 %length, %done
  br label %try16
{_ZERO_STEP.format(16, "try4", "<2 x i64>")}
{_ZERO_STEP.format(4, "try1", "i32")}
{_ZERO_STEP.format(1, "end", "i8")}
stored:
  %width = phi i64 [16, %store16], [4, %store4], [1, %store1]
  %more = add i64 %done, %width
  br label %next
end:
  ret void
}}
"""


@cache
def _machine() -> llvm.TargetMachine:
    """For Volta and all later GPUs. By default it never fuses a multiplication with an addition."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        target = llvm.Target.from_triple(_TRIPLE)
    except RuntimeError:
        raise KernelError("This build of llvmlite cannot compile for a GPU.") from None
    return target.create_target_machine(cpu="sm_70", features="+ptx70", opt=3)


def optimised(module: llvm.ModuleRef) -> llvm.ModuleRef:
    """The module, optimised for the GPU. This uses the given one up."""
    module.triple, module.data_layout = _TRIPLE, str(_machine().target_data)
    module.verify()
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    options.loop_unrolling = False  # the driver's assembler does that where it pays
    builder = llvm.create_pass_builder(_machine(), options)
    builder.getModulePassManager().run(module, builder)
    return llvm.parse_assembly(
        _ZEROING.sub(r"call void @zero(ptr \1, i64 \2)", str(module)) + _ZERO
    )


def to_ptx(module: llvm.ModuleRef) -> str:
    """This uses the module up."""
    text = str(module)
    symbols = (*module.functions, *module.global_variables)
    outside = [x.name for x in symbols if x.is_declaration and not _EXACT.match(x.name)]
    problems = sorted({name.removeprefix("llvm.").partition(".")[0] for name in outside})
    if " = frem " in text:
        problems.append("% or // on floats")
    if re.search(r"\bcall [^@\n]*%[\w.\"]+\(", text):
        problems.append("a call through an address")
    if problems:
        raise KernelError(
            f"This game's kernels use {', '.join(problems)}, which a GPU lacks or computes "
            "differently. Keep to whole numbers, + - * /, sqrt and rounding, or play on the CPU."
        )
    return str(_machine().emit_assembly(module))
