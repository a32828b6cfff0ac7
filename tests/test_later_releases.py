"""MLIR 23 and 24: their custom syntax is judged as they judge it, and an upgrade to them keeps an op's meaning."""

import os
import re
from random import Random

import pytest

from nvvm_lsp.lowering.emitter import ModuleEmitter
from nvvm_lsp.syntax.tokens import TOKEN
from support.fixtures import assert_agrees_with_mlir, function, pinned
from support.instances import carried, valid_instance
from support.judges import mlir_errors, printed
from support.older import compare, under, upgraded
from support.samples import all_samples, samples_of

GENERIC = "--mlir-print-op-generic"
# MLIR 24 takes one register as a vector only, so the upgrade adds a cast.
WITH_CAST = re.compile(r"llvm\.bitcast .*vector<1xi32>")


def variants(modules, random, most):
    """Up to `most` samples of each op."""
    by_op = {}
    for sample in (sample for module in modules.values() for sample in module):
        by_op.setdefault(sample.op, []).append(sample)
    groups = (group for op, group in by_op.items() if ".sreg." not in op or op.endswith("tid.x"))
    return [sample for group in groups for sample in random.sample(group, min(len(group), most))]


def llvm_text(release, text):
    document = under(release, text)
    tools = document.toolchain
    emitter = ModuleEmitter(tools.tree_catalog, tools.registry, "sm_100a", 90, bare_pointers=False)
    emitter.lower_symbols([op for op in document.sections[0].walk() if op.name == "func.func"])
    return [re.sub(r'%"[^"]*"|%[\w.]+', "%", line) for line, _ in emitter.module.lines()], len(emitter.failures)


@pytest.mark.parametrize("release", ["23", "24"])
@pytest.mark.parametrize("form", ["custom", "generic"])
def test_an_upgraded_op_is_valid_and_lowers_as_it_did(release, form):
    samples = variants(samples_of("22"), Random(form), 3)
    old = [sample.text() for sample in samples]
    old = printed(old, "22", GENERIC) if form == "generic" else old
    new = [upgraded(text, release) for text in old]
    assert [(text, error) for text, error in zip(new, mlir_errors(new, release), strict=True) if error] == []
    changed = [pair for pair in zip(old, new, strict=True) if pair[0] != pair[1]]
    assert len(changed) > {"23": 5, "24": 30}[release]
    alike = [(before, after) for before, after in changed if not WITH_CAST.search(after)]
    assert [after for before, after in alike if llvm_text("22", before) != llvm_text(release, after)] == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("nvvm.barrier0 loc(#place)", "nvvm.barrier loc(#place)"),
        ("%v = nvvm.barrier #nvvm.reduction<or> %n -> i32", "%v = nvvm.barrier.reduction #nvvm.reduction<or> %n -> i32"),
        ("nvvm.cluster.arrive {note = 1, aligned}", "nvvm.cluster.arrive aligned {note = 1}"),
        ("nvvm.mbarrier.expect_tx %s, %n // bytes\n {scope = #nvvm.mem_scope<cluster>} : !shared, i32", "// bytes\nnvvm.mbarrier.expect_tx %s, %n scope = cluster : !shared, i32"),
        ("%v = llvm.load volatile %s {alignment = 4 : i64, nontemporal} : !shared -> i32", "%v = llvm.load volatile %s <alignment = 4, nontemporal> : !shared -> i32"),
        ('"tile.go"() {note = "#gpu<dim x>", way = #gpu<dim x>} : () -> ()', '"tile.go"() {note = "#gpu<dim x>", way = #gpu.dim<x>} : () -> ()'),
        # From MLIR 21, 20 and 17.
        ("%v = nvvm.ldmatrix %s {num = 1 : i32, layout = #nvvm.mma_layout<row>} : (!shared) -> i32", "%v = nvvm.ldmatrix %s, num = 1, layout = <row>, shape = <m = 8, n = 8>, element_type = <b16> : (!shared) -> i32"),
        ('%v = "nvvm.vote.ballot.sync"(%n, %b) : (i32, i1) -> i32', '%v = "nvvm.vote.sync"(%n, %b) <{kind = #nvvm.vote_sync_kind<ballot>}> : (i32, i1) -> i32'),
        ("%t = llvm.mlir.null : !llvm.ptr<f32>\n%v = llvm.load %t {alignment = 4 : i64} : !llvm.ptr<f32>", "%t = llvm.mlir.zero : !llvm.ptr\n%v = llvm.load %t <alignment = 4> : !llvm.ptr -> f32"),
    ],
)  # fmt: skip
def test_an_upgrade_to_mlir_24_keeps_aliases_comments_and_locations(old, new):
    aliases = '!shared = !llvm.ptr<3>\n#place = loc("a.py":1:1)\n'
    old, new = (aliases + function("%s: !shared, %n: i32, %b: i1", body) for body in (old, new))
    assert upgraded(old, "24") == new
    assert mlir_errors([new], "24") == [None]


@pytest.mark.parametrize(
    ("attributes", "advice", "fix"),
    [
        ("multiplicand_a_ptx_type = e4m3, scale_vec_size = x2", "needs `multiplicand_a_ptx_type = e2m1`", "e2m1"),
        ("multiplicand_a_ptx_type = e2m1, scale_vec_size = x1", "has the `scale_vec_size` `x2`", "x2"),
        ("multiplicand_a_ptx_type = e2m1", "needs the attribute `scale_vec_size`", None),
    ],
)
def test_advice_for_mlir_24_is_in_its_own_syntax(attributes, advice, fix):
    op = f"""%d = nvvm.mma.block_scale A[%a, %a, %a, %a] B[%a, %a] C[%c, %c, %c, %c] scaleA[%a, %i, %i] scaleB[%a, %i, %i]
        shape = <m = 16, n = 8, k = 64>, kind = mxf4, block_scale_format = ue8m0, multiplicand_b_ptx_type = e2m1,
        {attributes} : (i32, i32, f32) -> !llvm.struct<(f32, f32, f32, f32)>"""
    (found,) = under("24", function("%a: i32, %c: f32, %i: i16", op)).diagnostics()
    assert (advice in found.message, found.fix) == (True, fix), found.message


def test_each_release_has_its_own_types_for_a_matrix_product():
    halves = "!llvm.struct<(vector<2xf16>, vector<2xf16>)>"
    wgmma = f"""%d = nvvm.wgmma.mma_async %tile, %tile, %c, <m = 64, n = 8, k = 16>, D[<f16>, <one>],
        A[<bf16>, <one>, <row>], B[<bf16>, <one>, <col>] : {halves} -> {halves}"""
    instances = [valid_instance(sample) for name in ("nvvm", "nvgpu") for sample in all_samples()[f"{name}-24/mma"]]
    rejected = {}
    for release in ("22", "23", "24"):
        texts = [carried(instance, release).text() for instance in instances]
        texts.append(pinned(release, function(f"%tile: i64, %c: {halves}", wgmma)))
        rejected[release] = assert_agrees_with_mlir(texts)
    assert rejected == {"22": 11, "23": 7, "24": 1}


def slip(random, text):
    """The text with one token of its last GPU op dropped, doubled or swapped, or with two clauses swapped."""
    start = [found.end() for found in re.finditer(r"(?<![#!\w.])nv(?:vm|gpu)\.[\w.]+", text)][-1]
    end = text.index("\n", start)
    words = [found[0] for found in TOKEN.finditer(text, start, end) if found[0]]
    if len(words) < 2:
        return text
    at, keys = random.randrange(len(words) - 1), [n - 1 for n, word in enumerate(words) if word.strip() == "="]
    kind = random.choice(
        ["drop", "double", "swap", "clauses", "clauses"] if len(keys) > 1 else ["drop", "double", "swap"]
    )
    if kind == "clauses":
        one, other = sorted(random.sample(keys, 2))
        words[one : one + 3], words[other : other + 3] = words[other : other + 3], words[one : one + 3]
    else:
        words[at : at + 2] = {
            "drop": words[at + 1 : at + 2],
            "double": [words[at], *words[at : at + 2]],
            "swap": words[at : at + 2][::-1],
        }[kind]
    return text[:start] + "".join(words) + text[end:]


def test_slips_in_mlir_24s_custom_syntax_are_judged_as_it_judges_them():
    random = Random(os.environ.get("MLIR_SEED", "2"))
    samples = variants(all_samples(), random, 2)
    valid = printed([upgraded(s.text(), "24") for s in samples], "24")
    texts = list(dict.fromkeys([*valid, *(slip(random, text) for text in valid for _ in range(4))]))
    agreement = compare(dict(zip(texts, mlir_errors(texts, "24"), strict=True)), "24")
    print(f"\nMLIR 24, custom form: {agreement}")
    assert (agreement.false_alarms, agreement.misses) == ([], [])
    assert min(agreement.accepted, agreement.rejected) >= 200
