"""Which parts of a file are lowered, and how the body of a launch becomes a kernel."""

import re

import numpy as np
import pytest

from nvvm_lsp.documents.lowering import LoweringError, Request, lower
from support.execution import Program, memref
from support.fixtures import with_cursor
from support.judges import ptxas_errors, run
from support.lowering import WORKER, llvm_ir, lowered, ptx, refusals, wait_for

GRID = "blocks(%bx, %by, %bz) in (%gx = %n, %gy = %one, %gz = %one) threads(%tx, %ty, %tz) in (%sx = %wide, %sy = %one, %sz = %one)"
MIXED = f"""
module attributes {{gpu.container_module}} {{
  memref.global "private" @tile : memref<4xf32, 3>
  memref.global @on_host : memref<4xf32>
  func.func private @print(memref<*xf32>)
  func.func @twice(%x: f32) -> f32 {{
    %y = arith.addf %x, %x : f32
    return %y : f32
  }}
  gpu.module @kernels {{
    func.func @leaf() {{
      return
    }}
    // between
    gpu.func @first() kernel {{
      func.call @leaf() : () -> () // in first
      gpu.return
    }}
    gpu.func @second() kernel {{
      gpu.return
    }}
  }}
  func.func @main(%out: memref<?xf32>, %n: index, %x: f32) {{
    %one = arith.constant 1 : index
    %wide = arith.constant 64 : index
    %tile = memref.get_global @tile : memref<4xf32, 3>
    %scale = host.read_setting "scale" : f32 // on the host
    gpu.launch {GRID} {{
      %y = func.call @twice(%x) : (f32) -> f32 // in the launch
      memref.store %y, %tile[%one] : memref<4xf32, 3>
      %z = memref.load %tile[%one] : memref<4xf32, 3>
      %scaled = arith.mulf %z, %scale : f32
      %i = arith.addi %tx, %gx : index
      memref.store %scaled, %out[%i] : memref<?xf32>
      gpu.terminator
    }}
    gpu.launch {GRID} {{
      gpu.terminator
    }}
    gpu.launch_func @kernels::@second blocks in (%n, %n, %n) threads in (%n, %n, %n)
    return
  }}
}}
"""


def defined(code):
    return re.findall(r"^(?:define .*?)?@(\w+)", code, re.MULTILINE)


def host(arguments, body, tail="", head=""):
    return f"""
        func.func @main(%n: index, {arguments}) {{
          %one = arith.constant 1 : index
          %wide = arith.constant 64 : index
          gpu.launch {head} {GRID} {tail} {{
            {body}
            gpu.terminator
          }}
          return
        }}
    """


def test_a_mixed_file_gives_its_modules_and_launches_and_what_they_use():
    assert defined(llvm_ir(MIXED)) == ["tile", "twice", "leaf", "first", "second", "main_kernel", "main_kernel_1"]
    code = ptx(MIXED)
    assert re.findall(r"\.entry (\w+)", code) == ["first", "second", "main_kernel", "main_kernel_1"]
    assert (code.count(".maxntid 64, 1, 1"), ptxas_errors(code)) == (2, "")


def test_captured_values_are_parameters_and_constants_are_not():
    out, ids = np.zeros(8, np.float32), {"tid.x": 2, "nctaid.x": 3}
    Program(MIXED, lambda name, _: ids[name.partition("sreg.")[2]])("main_kernel", 1.5, 10.0, *memref(out))
    assert out.tolist() == [0, 0, 0, 0, 0, 30, 0, 0]


def test_parameters_come_in_the_order_of_upstreams_outlining():
    text = host(
        "%a: i8, %b: i16, %c: i1, %d: f32",
        "scf.if %c {\n%0 = arith.addi %b, %b : i16\n}\n%1 = arith.negf %d : f32\n%2 = arith.addi %a, %a : i8",
    )
    outlined = run("mlir-opt-22", "--gpu-kernel-outlining", text=text).stdout
    theirs = re.findall(r": (\w+)", re.search(r"gpu.func @main_kernel\((.*?)\)", outlined)[1])
    assert theirs == ["i16", "i1", "f32", "i8"]
    assert "@main_kernel(i16 %b, i1 %c, float %d, i8 %a)" in llvm_ir(text)


def test_a_launch_keeps_its_name_its_buffers_and_its_cluster():
    clusters = "clusters(%cx, %cy, %cz) in (%kx = %one, %ky = %one, %kz = %one)"
    body = "memref.store %kx, %s[%tx] : memref<64xindex, 3>\nmemref.store %cy, %s[%bx] : memref<64xindex, 3>"
    code = llvm_ir(host("%x: f32", body, "module(@m) function(@step) workgroup(%s: memref<64xindex, 3>)", clusters))
    assert defined(code) == ["__wg_step_0", "step"]
    assert set(re.findall(r"call .*sreg\.([\w.]+)", code)) == {"ctaid.x", "tid.x", "clusterid.y", "cluster.nctaid.x"}
    assert '"nvvm.cluster_dim"="1,1,1"' in code


def test_a_kernels_name_suits_ptx_whatever_the_host_function_is_called():
    code = ptx(host("%x: f32", "").replace("@main", '@"model.forward-1"'))
    assert (".entry model_forward_1_kernel(" in code, ptxas_errors(code)) == (True, "")


def test_bare_pointers_need_a_static_shape():
    def storing(type_):
        return host(f"%m: {type_}, %x: f32", f"memref.store %x, %m[%one] : {type_}")

    out = np.zeros(4, np.float32)
    Program(storing("memref<4xf32>"), bare_pointers=True)("main_kernel", 7.0, out)
    assert out.tolist() == [0, 7, 0, 0]
    assert "not static" in refusals(storing("memref<?xf32>"), bare_pointers=True)[0].message


@pytest.mark.parametrize(
    "mistake",
    ["%bad = arith.addi %x, %x : i32", "%bad = arith.addi %x,", "arith.nonsense", "%bad = nvvm.elect.sync -> i1"],
)
def test_mistakes_on_the_host_are_no_obstacle(mistake):
    text = MIXED.replace("// on the host", f"\n{mistake}")
    assert ptx(text, target="sm_80") == ptx(MIXED, target="sm_80")


def test_a_mistake_blocks_only_the_kernels_that_reach_it():
    text = MIXED.replace("arith.addf %x, %x", "arith.addf %x, %nothing")
    assert defined(llvm_ir(text, function="first")) == ["leaf", "first"]
    for options in ({}, {"function": "main_kernel"}):
        assert [found.code for found in refusals(text, **options)] == ["mlir/undefined-value"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("@kernels::@first", ["leaf", "first"]),
        ("kernels", ["leaf", "first", "second"]),
        ("main_kernel", ["tile", "twice", "main_kernel"]),
        ("main_kernel_1", ["main_kernel_1"]),
        ("main", ["tile", "twice", "main_kernel", "main_kernel_1"]),
    ],
)
def test_a_name_picks_a_kernel(name, expected):
    assert defined(llvm_ir(MIXED, function=name)) == expected


@pytest.mark.parametrize(
    ("place", "expected"),
    [
        (": () -> () // in first", ["leaf", "first"]),
        ("// between", ["leaf", "first", "second"]),
        ("// in the launch", ["tile", "twice", "main_kernel"]),
        ("// on the host", ["tile", "twice", "main_kernel", "main_kernel_1"]),
        ("@kernels::@second", ["second"]),
    ],
)
def test_the_cursor_picks_a_kernel(place, expected):
    document, offset = with_cursor(MIXED.replace(place, f"$0{place}"))
    assert defined(wait_for(lower(document, Request("llvm", offset=offset), WORKER)).text) == expected


def test_an_unknown_name_suggests_a_kernel():
    with pytest.raises(LoweringError, match="no function `secnd`; did you mean `second`"):
        lowered(MIXED, function="secnd")


def test_modules_that_share_a_name_stay_apart():
    module = "gpu.module @%s {\ngpu.func @%s() kernel {\ngpu.return\n}\n}\n"
    text = module % ("a", "k") + module % ("b", "k") + module % ("c", "k_1")
    assert defined(llvm_ir(text)) == ["k", "k_2", "k_1"]
    assert defined(llvm_ir(text, function="b::k")) == ["k"]
    with pytest.raises(LoweringError, match="as in `a::k`"):
        lowered(text, function="k")


def test_a_launch_inside_a_kernel_is_refused():
    (found,) = refusals(f"gpu.module @m {{{host('%x: f32', '')}}}")
    assert "runs on the host" in found.message


def with_layouts(outer, inner, argument="index"):
    outer, inner = (spec and f"attributes {{dlti.dl_spec = #dlti.dl_spec<{spec}>}}" for spec in (outer, inner))
    kernel = f"gpu.func @k(%x: {argument}) kernel {{\ngpu.return\n}}"
    return f"#narrow = #dlti.dl_entry<index, 32 : i32>\nmodule {outer} {{\ngpu.module @m {inner} {{\n{kernel}\n}}\n}}\n"


@pytest.mark.parametrize(
    ("outer", "inner", "argument"),
    [
        ("", "index = 32 : i32", "index"),
        ("", "#dlti.dl_entry<index, 32>", "memref<?xf32>"),
        ("i64 = dense<64> : vector<2xi64>, #narrow", "", "vector<2xindex>"),
        ("index = 32", "i64 = dense<64> : vector<2xi64>", "index"),
    ],
)
def test_an_index_of_another_width_is_refused_at_the_layout(outer, inner, argument):
    text = with_layouts(outer, inner, argument)
    (found,) = refusals(text)
    assert (found.code, text[found.span.start :][:13]) == ("ptx/no-lowering", "#dlti.dl_spec")
    assert "`index` 32 bits wide" in found.message


@pytest.mark.parametrize(
    "arguments", [("", "index = 64 : i32"), ("index = 32", "index = 64"), ("index = 32", "", "i64")]
)
def test_a_layout_that_changes_nothing_is_no_obstacle(arguments):
    assert ".param .u64 k_param_0" in ptx(with_layouts(*arguments))
