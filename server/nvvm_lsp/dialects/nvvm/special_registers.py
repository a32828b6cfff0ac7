"""The read-only registers that tell a thread where, and when, it runs."""

from __future__ import annotations

from typing import NamedTuple

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, since
from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.attributes import DialectAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import I32, I64, IntegerType

family = Family(isa="special-registers")

_PREFIX = "nvvm.read.ptx.sreg."
CLUSTERS = since(90, ptx=78)

REGISTER_RANGE = Rule(
    "mlir/register-range",
    "A `range` includes its lower bound and excludes its upper one. The two can be equal only as 0, the empty range, "
    "or as -1, the full one.",
    given="",
    wrong="%size = nvvm.read.ptx.sreg.ntid.x range <i32, 128, 128> : i32",
    right="%size = nvvm.read.ptx.sreg.ntid.x range <i32, 128, 129> : i32",
    since=22,
)


class Register(NamedTuple):
    doc: str
    requires: Requirement = ANY_CHIP
    type: IntegerType = I32


_MAY_MOVE = "It can change when the thread is preempted, so it serves for profiling only."
_BY_AXIS = {
    "tid": Register("This thread's index in its block, along {}: CUDA's `threadIdx`."),
    "ntid": Register("The number of threads in a block, along {}: CUDA's `blockDim`."),
    "ctaid": Register("This block's index in the grid, along {}: CUDA's `blockIdx`."),
    "nctaid": Register("The number of blocks in the grid, along {}: CUDA's `gridDim`."),
    "clusterid": Register("This cluster's index in the grid, along {}.", CLUSTERS),
    "nclusterid": Register("The number of clusters in the grid, along {}.", CLUSTERS),
    "cluster.ctaid": Register("This block's index in its cluster, along {}.", CLUSTERS),
    "cluster.nctaid": Register("The number of blocks in a cluster, along {}.", CLUSTERS),
}
_LANES = {"eq": "equal to", "lt": "below", "le": "at most", "gt": "above", "ge": "at least"}
REGISTERS = {
    **{
        f"{name}.{axis}": register._replace(doc=register.doc.format(axis))
        for name, register in _BY_AXIS.items()
        for axis in "xyz"
    },
    **{
        f"lanemask.{name}": Register(f"A mask with a bit for each lane whose number is {relation} this thread's.")
        for name, relation in _LANES.items()
    },
    **{f"envreg{n}": Register(f"Register {n} of the 32 that the driver sets before a launch.") for n in range(32)},
    "cluster.ctarank": Register("This block's linear index in its cluster, as `nvvm.mapa` takes it.", CLUSTERS),
    "cluster.nctarank": Register("The number of blocks in a cluster, over all axes.", CLUSTERS),
    "laneid": Register("This thread's position in its warp, from 0 to 31."),
    "warpsize": Register("The number of threads in a warp, which is 32."),
    "warpid": Register(f"The hardware's number for this warp. {_MAY_MOVE} For a stable one, divide the thread index."),
    "nwarpid": Register("An upper bound on the hardware's warp numbers; not the number of warps in this block."),
    "smid": Register(f"The number of the multiprocessor that runs this thread. {_MAY_MOVE}"),
    "nsmid": Register("An upper bound on multiprocessor numbers. They can have gaps, so there may be fewer."),
    "gridid": Register("The low 32 bits of a number that tells this launch from the others of its context."),
    "clock": Register("The low 32 bits of this multiprocessor's cycle counter, which wrap within seconds."),
    "clock64": Register("This multiprocessor's cycle counter. Those of others are not in step with it.", type=I64),
    "globaltimer": Register("A device-wide timer in nanoseconds, which may tick far more coarsely.", since(30), I64),
    "globaltimer.lo": Register("The low 32 bits of the device-wide timer, in nanoseconds.", since(30)),
    "dynamic.smem.size": Register("The bytes of dynamic shared memory given at the launch.", since(20, ptx=41)),
    "total.smem.size": Register(
        "The bytes of static and dynamic shared memory of this block, rounded up to the chip's unit of allocation.",
        since(20, ptx=41),
    ),
    "aggr.smem.size": Register(
        "The bytes of shared memory of this block, with those that the system reserves.", since(90, ptx=81)
    ),
}


def read_register(emit: Emitter, name: str, bounds: tuple[int, int] | None = None) -> LlvmValue:
    """`name` is a key of `REGISTERS`. `bounds` promises a half-open range, which may wrap around."""
    type_ = REGISTERS[name].type
    promise = ""
    if bounds:
        half = 1 << (type_.width - 1)
        lower, upper = ((bound + half) % (2 * half) - half for bound in bounds)
        promise = f"range({type_} {lower}, {upper}) " if lower != upper or lower == 0 else ""
    intrinsic = f"llvm.{_PREFIX}{name.replace('.smem.size', '_smem_size')}"
    return emit.instruction(type_, f"call {promise}{type_} @{intrinsic}()")


def _promised_range(op: Statement) -> DialectAttr | None:
    promised = op.find("range", DialectAttr)
    return promised if promised and promised.name == "llvm.constant_range" and promised.parameters else None


def _check_range(op: Statement) -> Findings:
    if promised := _promised_range(op):
        ones = (1 << promised["width"]) - 1
        if (bound := promised["lower"] & ones) == promised["upper"] & ones and bound not in (0, ones):
            message = (
                f"a range excludes its upper bound, so both cannot be {bound}; for that one value, end at {bound + 1}"
            )
            yield REGISTER_RANGE.at(op.span_of("range"), message)


def register_effect(name: str) -> effects.Effect:
    """The effect of reading a register such as "tid.x"."""
    stem, _, axis = name.rpartition(".")
    if stem in ("tid", "ntid"):
        return effects.ReadsRegister("thread" if stem == "tid" else "block size", axis)
    if name in ("laneid", "warpsize"):
        return effects.ReadsRegister("lane" if name == "laneid" else "warp size")
    is_shared_by_block = stem in _BY_AXIS or name in ("cluster.ctarank", "cluster.nctarank")
    return effects.Computes() if is_shared_by_block else effects.ReadsRegister("other")


def _lower(op: Statement, emit: Emitter) -> None:
    name = op.name.removeprefix(_PREFIX)
    own_type = REGISTERS[name].type
    promised = _promised_range(op) if "range" in emit.spec.attributes else None
    if not isinstance(emit.result_type, IntegerType):
        raise CannotLowerError(f"this register holds an {own_type}, not {op.result.type}")
    if promised and promised["width"] != own_type.width:
        raise CannotLowerError(f"this register holds an {own_type}, but its range is of i{promised['width']}")
    value = read_register(emit, name, (promised["lower"], promised["upper"]) if promised else None)
    emit.define(emit.resize(value, emit.result_type))


# On these, `range` is an attribute like any unknown one, and MLIR does not look at it.
_WITHOUT_RANGE = ("lanemask", "envreg", "clock", "globaltimer", "dynamic", "total", "aggr")

for _name, _register in REGISTERS.items():
    _read = family.op(_PREFIX + _name, _register.doc, requires=_register.requires)
    _read.usual_result(_register.type).effects(register_effect(_name)).lowering(_lower)
    if not _name.startswith(_WITHOUT_RANGE):
        _read.rule(_check_range)
