import itertools
import re

import pytest

from support.execution import Program
from support.fixtures import assert_agrees_with_mlir, assert_marks, codes, function, pinned, problems
from support.judges import ptxas_errors
from support.kernels import assert_sync, kernel
from support.lowering import opcodes, ptx, refusals

SCALARS = ["f16", "bf16", "f32", "f64"]
PAIRS = [f"vector<2x{element}>" for element in SCALARS]
ROUNDING = [f"rnd = #nvvm.fp_rnd_mode<{mode}>" for mode in ("none", "rn", "rz", "rna")]
SATURATION = ["", "sat = #nvvm.sat_mode<sat>"]
FTZ, RELU, OOB, APPROX, FULL = (["", f"{name} = true"] for name in ("ftz", "relu", "oob", "approx", "full"))
# The number of operands, the types, and the choices for each attribute.
OPS_23 = {
    "addf": (2, SCALARS + PAIRS, [ROUNDING, SATURATION, FTZ]),
    "subf": (2, SCALARS, [ROUNDING[1:3], SATURATION, FTZ]),
    "fma": (3, SCALARS, [ROUNDING[1:2], SATURATION, FTZ, RELU, OOB]),
    **dict.fromkeys(("sin", "cos", "log2"), (1, SCALARS[2:], [FTZ])),
    "ex2": (1, [*SCALARS, *PAIRS, "vector<1xf32>"], [FTZ]),
}
OPS_24 = OPS_23 | {
    "mulf": OPS_23["subf"],
    "fma": (3, [*SCALARS, PAIRS[0]], [ROUNDING[:3], SATURATION, FTZ, RELU, OOB]),
    "divf": (2, SCALARS[1:], [ROUNDING, FTZ, APPROX, FULL]),
    "sqrt": (1, SCALARS[1:], [ROUNDING, FTZ]),
    **dict.fromkeys(("rsqrt", "sqrt.approx"), OPS_23["sin"]),
}


def use(name, count, type_, attributes=(), symbol="f"):
    operands = [f"%{letter}" for letter in "abc"[:count]]
    properties = ", ".join(filter(None, attributes))
    types = ", ".join([type_] * count)
    op = f'"nvvm.{name}"({", ".join(operands)}) <{{{properties}}}> : ({types}) -> {type_}'
    arguments = ", ".join(f"{operand}: {type_}" for operand in operands)
    return f"func.func @{symbol}({arguments}) -> {type_} {{\n%r = {op}\nreturn %r : {type_}\n}}\n"


def variants(ops):
    for name, (count, types, choices) in ops.items():
        for type_, *attributes in itertools.product(types, *choices):
            yield name, count, type_, attributes


@pytest.mark.parametrize(("release", "ops"), [(23, OPS_23), (24, OPS_24)], ids=["23", "24"])
def test_each_variant_is_judged_as_by_mlir(release, ops):
    texts = [pinned(release, use(*variant)) for variant in variants(ops)]
    texts.append(pinned(release, use("addf", 2, "f32", ["sat = #nvvm.sat_mode<satfinite>"])))
    assert 0 < assert_agrees_with_mlir(texts) < len(texts)


def expected_parts(name, type_, attributes):
    text = " ".join(attributes)
    stem = {"log2": "lg2", "sqrt.approx": "sqrt"}.get(name, name.removesuffix("f"))
    parts = {stem, *re.findall(r"(\w+) = true", text), *re.findall(r"<(r.|sat)>", text)}
    if not parts & {"rn", "rz", "rm", "rp", "full"}:
        parts.add("rn" if stem in ("add", "sub", "mul") else "approx")
    element = re.search(r"b?f\d+", type_)[0]
    is_packed = "<2x" in type_ and element != "f64" and not (element == "f32" and "sat" in parts)
    return [parts | {element + "x2" * is_packed}] * (2 if "<2x" in type_ and not is_packed else 1)


def test_each_valid_variant_becomes_the_instruction_with_just_its_modifiers():
    valid = [variant for variant in variants(OPS_24) if not problems(pinned(24, use(*variant)))]
    code = ptx(pinned(24, "".join(use(*variant, f"f{n}") for n, variant in enumerate(valid))), target="sm_100")
    assert ptxas_errors(code) == ""
    for (name, _, type_, attributes), text in zip(valid, code.split(".visible .func")[1:], strict=True):
        found = [set(opcode.split(".")) for opcode in opcodes(text) if re.search(r"\.b?f\d+(x2)?$", opcode)]
        assert found == expected_parts(name, type_, attributes), (name, type_, attributes)


@pytest.mark.parametrize(
    ("op", "calls"),
    [
        ("subf %a, %b rnd = <rz>", [("add.rz.f", [1, -3]), ("add.rz.f", [2, -4])]),
        ("fma %a, %b, %a, rnd = <rm>", [("fma.rm.f", [1, 3, 1]), ("fma.rm.f", [2, 4, 2])]),
    ],
)
def test_a_pair_that_is_taken_apart_keeps_its_operands_and_elements_in_order(op, calls):
    body = f"%r = nvvm.{op} sat = <sat> : vector<2xf32>\nreturn %r : vector<2xf32>"
    text = f"func.func @f(%a: vector<2xf32>, %b: vector<2xf32>) -> vector<2xf32> {{\n{body}\n}}"
    program = Program(pinned(24, text), gpu=lambda name, arguments: 10 * arguments[0])
    assert program("f", [1, 2], [3, 4]) == [10, 20]
    assert program.calls == [(f"llvm.nvvm.{name[:-2]}.sat.f", arguments) for name, arguments in calls]


def test_inline_ptx_takes_the_bits_of_its_operands_in_order():
    text = pinned(24, use("subf", 2, "f16", ["ftz = true"]))
    program = Program(text, gpu=lambda name, arguments: 0x4400)
    assert program("f", 1.0, 2.0) == 4.0
    assert program.calls == [("sub.rn.ftz.f16 $0, $1, $2;", [0x3C00, 0x4000])]


@pytest.mark.parametrize("type_", ["f16", "f32"])
def test_a_product_and_a_sum_are_not_fused_and_equal_ones_are_merged(type_):
    text = f"""func.func @f(%a: {type_}) -> {type_} {{
      %three = arith.constant 3.0 : {type_}
      %x = nvvm.mulf %a, %a : {type_}
      %y = nvvm.mulf %a, %three sat = <sat> : {type_}
      %z = nvvm.mulf %a, %three sat = <sat> : {type_}
      %unused = nvvm.mulf %x, %x sat = <sat> : {type_}
      %s = nvvm.addf %x, %y : {type_}
      %r = nvvm.addf %s, %z : {type_}
      return %r : {type_}
    }}"""
    code = ptx(pinned(24, text), level=3)
    assert ptxas_errors(code) == ""
    found = sorted(opcode.removesuffix(f".{type_}") for opcode in opcodes(code) if opcode.endswith(type_))
    assert found == ["add.rn", "add.rn", "mul.rn", "mul.rn.sat"]


@pytest.mark.parametrize("type_", ["vector<2xf32>", "bf16"])
def test_mlir_23_makes_up_for_an_instruction_that_mlir_24_requires(type_):
    text = use("addf", 2, type_)
    assert ptxas_errors(ptx(pinned(23, text), target="sm_80")) == ""
    assert len(codes(pinned(24, text), target="sm_80")) == 1


def test_vectors_of_other_shapes_are_taken_apart_or_refused():
    assert opcodes(ptx(pinned(24, use("addf", 2, "vector<2x1xf16>")))).count("add.rn.f16") == 2
    refused = refusals(pinned(24, use("addf", 2, "vector<[2]xf16>")))
    assert all("no type for vector<[2]xf16>" in refusal.message for refusal in refused)


def test_a_finding_is_on_the_modifier():
    body = """
        %r = nvvm.fma %a, %a, %a, rnd = <rz> : f16
        //                              ^^^^ mlir/float-rounding
        %s = nvvm.fma %a, %a, %a, rnd = <rn> ftz = true oob = true : f16
        //                                                    ^^^^ mlir/float-modifiers
    """
    assert_marks(pinned(24, function("%a: f16", body)))


@pytest.mark.parametrize(("source", "mark"), [("%n", ""), ("%tid", "// shared-race")])
def test_the_analyses_see_through_float_arithmetic(source, mark):
    body = f"""
        %two = arith.constant 2.0 : f32
        %x = arith.sitofp {source} : i32 to f32
        %y = nvvm.ex2 %x : f32
        %z = nvvm.mulf %y, %two rnd = <rz> : f32
        llvm.store %z, %tile : f32, !llvm.ptr<3> {mark}
    """
    assert_sync(pinned(24, kernel(body)))
