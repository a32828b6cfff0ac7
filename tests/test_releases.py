"""Older spellings and their fixes, `--mlir-version` 19 to 21, and `newer`."""

import json
import re
from importlib.resources import files

import pytest

from nvvm_lsp.documents.lowering import RejectedError, Request, lower
from nvvm_lsp.ide.completion.complete import complete
from nvvm_lsp.releases.table import CHANGES
from support.fixtures import function
from support.judges import mlir_errors
from support.lowering import WORKER, opcodes, wait_for
from support.older import under, upgraded

ARGUMENTS = "%s: !llvm.ptr<3>, %g: !llvm.ptr<1>, %p: !llvm.ptr, %n: i32, %h: i16, %b: i1, %x: f32, %m: memref<4xf32>"
MATRIX = "shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>, eltType = #nvvm.ld_st_matrix_elt_type<b16>"
SLOT = "%t = llvm.alloca %n x i32 : (i32) -> !llvm.ptr"
TMA_LOAD = "nvvm.cp.async.bulk.tensor.shared.cluster.global"
# The last release with the spelling, the spelling, and what it is in MLIR 22.
SPELLINGS = [
    ("19", '"nvvm.wgmma.wait.group.sync.aligned"() <{group = 1 : i32}> : () -> ()', '"nvvm.wgmma.wait.group.sync.aligned"() <{group = 1 : i64}> : () -> ()'),
    ("19", 'gpu.printf "%d %f" %n, %x : i32, f32', 'gpu.printf "%d %f", %n, %x : i32, f32'),
    ("20", "%v = nvvm.vote.ballot.sync %n, %b : i32 loc(unknown)", "%v = nvvm.vote.sync ballot %n, %b -> i32 loc(unknown)"),
    ("20", '%v = "nvvm.vote.ballot.sync"(%n, %b) {note} : (i32, i1) -> i32', '%v = "nvvm.vote.sync"(%n, %b) <{kind = #nvvm<vote_sync_kind ballot>}> {note} : (i32, i1) -> i32'),
    ("20", "%v = nvvm.vote.ballot.sync %n, // lanes\n  %b : i32", "// lanes\n%v = nvvm.vote.sync ballot %n, %b -> i32"),
    ("20", "%v = nvvm.cvt.float.to.tf32  %x {rnd = #nvvm.fp_rnd_mode<rna>}", "%v = nvvm.convert.float.to.tf32  %x {rnd = #nvvm.fp_rnd_mode<rna>}"),
    ("21", "nvvm.mbarrier.init.shared %s, %n : !llvm.ptr<3>, i32", "nvvm.mbarrier.init %s, %n : !llvm.ptr<3>, i32"),
    ("21", '"nvvm.mbarrier.inval.shared"(%s) : (!llvm.ptr<3>) -> ()', '"nvvm.mbarrier.inval"(%s) : (!llvm.ptr<3>) -> ()'),
    ("21", "nvvm.griddepcontrol.launch.dependents", "nvvm.griddepcontrol launch_dependents"),
    ("21", "%v = nvvm.convert.f32x2.to.f6x2 <e2m3> %x, %x : i16", "%v = nvvm.convert.f32x2.to.f6x2 %x, %x : i16 (f6E2M3FN)"),
    ("21", "nvvm.tcgen05.relinquish_alloc_permit {group = #nvvm.tcgen05_group<cta_2>}", "nvvm.tcgen05.relinquish_alloc_permit {group = #nvvm.cta_group<cta_2>}"),
    ("21", "%v = nvvm.ldmatrix %s {num = 1 : i32, layout = #nvvm.mma_layout<row>} : (!llvm.ptr<3>) -> i32", f"%v = nvvm.ldmatrix %s {{num = 1 : i32, layout = #nvvm.mma_layout<row>, {MATRIX}}} : (!llvm.ptr<3>) -> i32"),
    ("21", '%v = nvvm.inline_ptx "neg.s32 $0, $1;" (%n) : i32 -> i32', '%v = nvvm.inline_ptx "neg.s32 $0, $1;" ro(%n : i32) -> i32'),
    ("21", "nvvm.prefetch.tensormap %p, predicate = %b : !llvm.ptr, i1", "nvvm.prefetch tensormap, %p, predicate = %b : !llvm.ptr, i1"),
    ("21", "nvvm.prefetch level = L2, %g, evict_priority = evict_last : !llvm.ptr<1>", "nvvm.prefetch level = L2, evict_priority = evict_last, %g : !llvm.ptr<1>"),
    ("21", "nvvm.cp.async.bulk.tensor.global.shared.cta %p, %s, box[%n] : !llvm.ptr, !llvm.ptr<3>, i32", "nvvm.cp.async.bulk.tensor.global.shared.cta %p, %s, box[%n] : !llvm.ptr, !llvm.ptr<3>"),
    ("21", f"{TMA_LOAD} %s, %p, %s, box[%n] : !llvm.ptr<3>, !llvm.ptr", f"%dstMem_2 = llvm.addrspacecast %s : !llvm.ptr<3> to !llvm.ptr<7>\n{TMA_LOAD} %dstMem_2, %p, %s, box[%n] : !llvm.ptr<7>, !llvm.ptr"),
    ("21", "%v = nvvm.mapa %s, %n : !llvm.ptr<3> -> !llvm.ptr<3>", "%res_2 = nvvm.mapa %s, %n : !llvm.ptr<3> -> !llvm.ptr<7>\n%v = llvm.addrspacecast %res_2 : !llvm.ptr<7> to !llvm.ptr<3>"),
    ("21", '"nvvm.barrier"(%n) <{operandSegmentSizes = array<i32: 1, 0>}> : (i32) -> ()', '"nvvm.barrier"(%n) <{operandSegmentSizes = array<i32: 1, 0, 0>}> : (i32) -> ()'),
    ("21", "%v = vector.splat %x : vector<4xf32>", "%v = vector.broadcast %x : f32 to vector<4xf32>"),
    ("21", f"{SLOT}\nllvm.intr.lifetime.start 16, %t : !llvm.ptr", f"{SLOT}\nllvm.intr.lifetime.start %t : !llvm.ptr"),
]  # fmt: skip
# In generic form, `mlir-opt` takes any name in the nvvm dialect.
LET_THROUGH = [old for _, old, _ in SPELLINGS if '"nvvm.vote.ballot' in old or '.shared"' in old]
EARLY_FILE = """\
!floats = type !llvm.ptr<f32, 1>
func private @other(i32)
func @pick(%c: i1, %a: i32, %h: vector<2xf16>, %f: f32) -> i32 {
  %r = select %c, %a, %a : i32
  %d = nvvm.mma.sync %h, %h, %h, %h, %f, %f, %f, %f, %f, %f, %f, %f {alayout = "row", blayout = "col"} : (vector<2xf16>, vector<2xf16>, vector<2xf16>, vector<2xf16>, f32, f32, f32, f32, f32, f32, f32, f32) -> !llvm.struct<(f32, f32, f32, f32, f32, f32, f32, f32)>
  br ^done
^done:
  return %r : i32
}
llvm.func @copy(%s: !llvm.ptr<i8, 3>, %g: !llvm.ptr<i8, 1>, %a: !floats, %i: i32) {  // was ptr<i8, 3>
  nvvm.cp.async.shared.global %s, %g, 16 {bypass_l1}
  nvvm.cp.async.shared.global %s, %g, 4
  %slot = llvm.alloca %i x !llvm.ptr<f32, 1> : (i32) -> !llvm.ptr<ptr<f32, 1>>
  llvm.store %a, %slot : !llvm.ptr<ptr<f32, 1>>
  %e = llvm.getelementptr %a[%i] : (!floats, i32) -> !floats
  %v = llvm.load %e {alignment = 4 : i64} : !floats
  %none = llvm.mlir.null : !llvm.ptr<struct<(i32, ptr<i8>)>>
  %w = nvvm.wmma.load %a, %i {eltype = "tf32", frag = "a", layout = "row", m = 16 : i32, n = 16 : i32, k = 8 : i32} : (!floats) -> !llvm.struct<(i32, i32, i32, i32)>
  llvm.return
}
"""
UPGRADED_FILE = """\
!floats = !llvm.ptr<1>
func.func private @other(i32)
func.func @pick(%c: i1, %a: i32, %h: vector<2xf16>, %f: f32) -> i32 {
  %r = arith.select %c, %a, %a : i32
  %d = nvvm.mma.sync A[%h, %h] B[%h, %h] C[%f, %f, %f, %f, %f, %f, %f, %f] {layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>, shape = #nvvm.shape<m = 8, n = 8, k = 4>} : (vector<2xf16>, vector<2xf16>, f32) -> !llvm.struct<(f32, f32, f32, f32, f32, f32, f32, f32)>
  cf.br ^done
^done:
  return %r : i32
}
llvm.func @copy(%s: !llvm.ptr<3>, %g: !llvm.ptr<1>, %a: !floats, %i: i32) {  // was ptr<i8, 3>
  nvvm.cp.async.shared.global %s, %g, 16, cache = cg : !llvm.ptr<3>, !llvm.ptr<1>
  nvvm.cp.async.shared.global %s, %g, 4, cache = ca : !llvm.ptr<3>, !llvm.ptr<1>
  %slot = llvm.alloca %i x !llvm.ptr<1> : (i32) -> !llvm.ptr
  llvm.store %a, %slot : !llvm.ptr<1>, !llvm.ptr
  %e = llvm.getelementptr %a[%i] : (!floats, i32) -> !floats, f32
  %v = llvm.load %e {alignment = 4 : i64} : !floats -> f32
  %none = llvm.mlir.zero : !llvm.ptr
  %w = nvvm.wmma.load %a, %i {eltype = #nvvm.mma_type<tf32>, frag = #nvvm.mma_frag<a>, layout = #nvvm.mma_layout<row>, m = 16 : i32, n = 16 : i32, k = 8 : i32} : (!floats) -> !llvm.struct<(i32, i32, i32, i32)>
  llvm.return
}
"""


def in_function(body):
    return function(ARGUMENTS, body)


def findings(release, body):
    found = under(release, in_function(body)).diagnostics()
    return [(one.severity, one.code) for one in found if not one.code.startswith("sync/")]


each_spelling = pytest.mark.parametrize(("release", "old", "new"), SPELLINGS, ids=range(len(SPELLINGS)))


@each_spelling
def test_an_older_spelling_gets_one_finding_and_its_fix(release, old, new):
    (found,) = [one for one in under("22", in_function(old)).diagnostics() if one.code.startswith("mlir/")]
    assert (found.code, found.severity) == ("mlir/older-spelling", "warning" if old in LET_THROUGH else "error")
    assert f"MLIR {int(release) + 1} " in found.message
    assert found.message.endswith(f"set `mlir-version` to {release}")
    assert upgraded(in_function(old)) == in_function(new)


@each_spelling
def test_its_own_release_accepts_an_older_spelling(release, old, new):
    assert findings(release, old) == []


def instructions(release, body):
    kept = "\nllvm.store %v, %p : i32, !llvm.ptr" if re.search(r"%v = .*[:>] i32( loc.*)?$", body, re.DOTALL) else ""
    text = function(ARGUMENTS.partition(", %m")[0], body + kept, "llvm.func", "nvvm.kernel")
    return opcodes(wait_for(lower(under(release, text), Request("ptx"), WORKER)).text)


@each_spelling
def test_an_older_spelling_lowers_as_its_upgrade_does(release, old, new):
    assert instructions(release, old) == instructions("22", new)


def test_mlir_22_rejects_each_older_spelling_and_accepts_its_fix():
    old = [EARLY_FILE, *(in_function(old) for _, old, _ in SPELLINGS if old not in LET_THROUGH)]
    new = [UPGRADED_FILE, *(in_function(new) for _, _, new in SPELLINGS)]
    assert [bool(error) for error in mlir_errors(old + new)] == [True] * len(old) + [False] * len(new)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_file_from_before_mlir_19_is_upgraded_whole(line_end):
    text = EARLY_FILE.replace("\n", line_end)
    assert {found.code for found in under("22", text).diagnostics()} == {"mlir/older-spelling"}
    assert upgraded(text) == UPGRADED_FILE.replace("\n", line_end)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("%e = vector.extract %v[1, 0] : vector<2x3xf32>", "%e = vector.extract %v[1, 0] : f32 from vector<2x3xf32>"),
        ("%e = vector.extract %v[1] : vector<2x3xf32> loc(unknown)", "%e = vector.extract %v[1] : vector<3xf32> from vector<2x3xf32> loc(unknown)"),
        ("%o = llvm.atomicrmw add %s, %n acq_rel : i32", "%o = llvm.atomicrmw add %s, %n acq_rel : !llvm.ptr<3>, i32"),
        # These are slips in today's spelling, which no older form explains.
        ("%e = vector.extract %v[1] : vector<3xf32> form vector<2x3xf32>", None),
        ("%o = llvm.atomicrmw add %s, %n acq_rel : !llvm.ptr<3> i32", None),
        ("%o = llvm.atomicrmw add %s, %n acq_rel : !llvm.ptr<3>", None),
    ],
)  # fmt: skip
def test_a_type_that_an_op_now_states_is_derived(old, new):
    old, new = (body and in_function(f"%v = ub.poison : vector<2x3xf32>\n{body}") for body in (old, new))
    fixes = [found.fix for found in under("22", old).diagnostics() if found.code == "mlir/older-spelling"]
    assert (upgraded(old) if fixes else None) == new


def test_a_fix_goes_no_further_than_the_chosen_release():
    body = "%v = nvvm.vote.ballot.sync %n, %b : i32\nnvvm.griddepcontrol.wait"
    assert upgraded(in_function(body), "21") == in_function(
        "%v = nvvm.vote.sync ballot %n, %b -> i32\nnvvm.griddepcontrol.wait"
    )


@pytest.mark.parametrize("release", [19, 20, 21, 22, 23])
@pytest.mark.parametrize("dialect", ["nvvm", "nvgpu"])
def test_the_table_has_every_op_that_the_next_catalog_drops_or_requires_more_of(release, dialect):
    def ops(number):
        return json.loads((files("nvvm_grammar") / "catalog" / str(number) / f"{dialect}.json").read_bytes())["ops"]

    def essentials(op):
        stated = {
            (a["name"], a.get("definition"), a.get("type")) for a in op.get("attributes", ()) if not a.get("optional")
        }
        return stated, "operand-segments" in op.get("traits", ()) and len(op["operands"])

    later = ops(release + 1)
    changed = {
        name for name, op in ops(release).items() if name not in later or essentials(op) != essentials(later[name])
    }
    listed = {name for name, changes in CHANGES.items() if any(change.release == release + 1 for change in changes)}
    assert {f"{dialect}.{name}" for name in changed} - listed == set()


def test_an_op_from_a_later_release_names_the_setting():
    (found,) = under("19", in_function("%v = nvvm.vote.sync any %n, %b -> i1")).diagnostics()
    assert found.code == "mlir/unknown-op"
    assert found.message.endswith("set `mlir-version` to 21)")
    (found,) = under("22", in_function("%v = nvvm.quantum.leap %x : f32")).diagnostics()
    assert found.message.endswith("set `mlir-version` to `newer`)")
    (found,) = under("22", in_function("nvvm.fence.proxy <async.shared>, space = <cta>")).diagnostics()
    assert found.message.endswith("set `mlir-version` to 24)")


def test_what_only_a_later_release_rejects_is_a_warning():
    body = "nvvm.mbarrier.inval %g : !llvm.ptr<1>"
    assert findings("21", body) == [("warning", "ptx/rejected-by-later-mlir")]
    assert findings("22", body) == [("error", "mlir/operand-type")]
    with pytest.raises(RejectedError):
        instructions("21", body)


SHUFFLE = "%v = nvvm.shfl.sync bfly %n, %x, %n, %n {} : f32 -> i32"
WMMA = "%v = nvvm.wmma.load %p, %n {eltype = #nvvm.mma_type<f64>, frag = #nvvm.mma_frag<a>, layout = #nvvm.mma_layout<row>, m = 8 : i32, n = 8 : i32, k = 4 : i32} : (!llvm.ptr) -> f64"


@pytest.mark.parametrize(
    ("release", "body", "errors"),
    [
        ("21", SHUFFLE, []),
        ("21", SHUFFLE.replace("{}", "{return_value_and_is_valid}"), ["mlir/shuffle-result-type"]),
        ("21", "%v = nvvm.redux.sync add %x, %n : f32 -> f32", []),
        ("21", WMMA, ["mlir/result-type"]),
        ("20", "%v = nvvm.ldmatrix %g {num = 1 : i32, layout = #nvvm.mma_layout<row>} : (!llvm.ptr<1>) -> i32", ["mlir/operand-type"]),
        ("20", "%v = nvvm.mbarrier.arrive %s : <3> -> i64", []),
        ("20", "%v = llvm.mlir.undef : !llvm.vec<4 x ptr<1>>", []),
        ("20", '%v = "llvm.add"(%n, %n) <{overflowFlags = #llvm.overflow<nsw>}> : (i32, i32) -> i32', []),
        ("19", '%v = "vector.constant_mask"() <{mask_dim_sizes = [2]}> : () -> vector<4xi1>', []),
        ("19", "nvvm.cp.async.shared.global %s, %g, 5, cache = ca : !llvm.ptr<3>, !llvm.ptr<1>", ["mlir/cp-async-size"]),
    ],
)  # fmt: skip
def test_each_release_has_its_own_rules(release, body, errors):
    assert [code for severity, code in findings(release, body) if severity == "error"] == errors


CONSTRUCTORS = "llvm.func @start() {{\n  llvm.return\n}}\nllvm.mlir.global_ctors {}\n"
OLD_CONSTRUCTORS = CONSTRUCTORS.format("{ctors = [@start], priorities = [0 : i32]}")


@pytest.mark.parametrize("release", ["19", "20", "21", "22"])
def test_syntax_that_changed_outside_nvvm_is_judged_as_by_each_release(release):
    bodies = [
        'gpu.printf "n" %n : i32',
        'gpu.printf "n", %n : i32',
        'gpu.printf "n"',
        '"tile.step"() {values = array<tf32: 1.0, 2.0>} : () -> ()',
        '%v = llvm.call_intrinsic "llvm.fabs"(%x) : (f32) -> f32 {fastmathFlags = #llvm.fastmath<fast>}',
    ]
    texts = [*map(in_function, bodies), OLD_CONSTRUCTORS]
    ours = [any(found.severity == "error" for found in under(release, text).diagnostics()) for text in texts]
    assert ours == [bool(error) for error in mlir_errors(texts, release)]


def test_constructors_get_their_list_of_data():
    assert "data = [#llvm.zero]" in upgraded(OLD_CONSTRUCTORS)
    assert mlir_errors([upgraded(OLD_CONSTRUCTORS)]) == [None]


def test_completion_offers_the_ops_of_the_chosen_release():
    def offered(release):
        text = in_function("nvvm.vote")
        return {item.label for item in complete(under(release, text), text.index("vote") + len("vote")).items}

    assert "nvvm.vote.ballot.sync" in offered("19") - offered("22")
    assert "nvvm.vote.sync" in offered("22") - offered("19")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("%v = nvvm.quantum.leap %x : f32\n%w = arith.addf %v, %v : f32", [("warning", "mlir/unknown-op")]),
        ("%v = arith.addf %x, %x rounding<up> : f32", [("warning", "mlir/syntax")]),
        ("%v = nvvm.vote.sync any %n, %b -> i32", [("error", "mlir/vote-result-type")]),
        ("nvvm.mbarrier.inval %g : !llvm.ptr<1>", [("warning", "mlir/operand-type")]),
        ("%v = nvvm.vote.ballot.sync %n, %b : i32", [("warning", "mlir/older-spelling")]),
        ("%v = nvvm.quantum.leap %y : f32", [("warning", "mlir/unknown-op"), ("error", "mlir/undefined-value")]),
        ("%v = nvvm.vote.sync any %y, %b -> i1", [("error", "mlir/undefined-value")]),
        ("%v = arith.addi %x, %x : i32", [("error", "mlir/value-type")]),
        ("%v = nvvm.quantum.leap(%x : f32", [("error", "mlir/unknown-op")]),
    ],
)
def test_newer_doubts_only_what_a_later_release_could_allow(body, expected):
    assert findings("newer", body) == expected


def test_newer_offers_no_guess_as_a_fix():
    text = in_function("nvvm.cp.async.commit_group")
    assert upgraded(text, "newer") == text != upgraded(text)
