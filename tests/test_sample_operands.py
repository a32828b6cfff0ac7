"""Each sample gives the GPU the same instructions as upstream's translation of it does, with the same operands."""

import re
from collections import defaultdict

import pytest

from nvvm_lsp.lowering.codegen import Job
from nvvm_lsp.lowering.module import TRIPLE
from nvvm_lsp.lowering.target_inference import requirement_of
from nvvm_lsp.lowering.types import TypeConverter
from nvvm_lsp.lowering.worker import CodeGenerationError
from support.fixtures import analysed
from support.judges import run
from support.lowering import WORKER, ptx, wait_for
from support.samples import Sample, samples_of
from support.traces import trace

PASSES = "--convert-nvgpu-to-nvvm --convert-nvvm-to-llvm --convert-to-llvm --reconcile-unrealized-casts"

# Where upstream is wrong: the samples, then what it writes in the PTX, and what that should be.
UPSTREAM_FAULTS = [
    (r"nvgpu.mma.*xui[48]>", r"\.s([48])\b(?=.*\.s32)", r".u\1"),
    (r"wgmma.mma_async.*<b1>", r"\.b1\.b1", ".b1.b1.and.popc"),
    (r"bulk.tensor.shared.*predicate.*cta_2", r"::bytes", "::bytes.cta_group::2"),
    (r"pmevent (id = 15|mask = (-|[3-6]\d{4}))", r"mask\s+(-\d+)", lambda mask: f"mask {int(mask[1]) & 0xFFFF}"),
]
# Upstream cuts the vector to 32 bits, drops the predicate, and swaps the operands. `test_nvvm_inline_ptx.py` has these.
MISCOMPILED_UPSTREAM = r"inline_ptx.*(vector<2xf32>|predicate = %p ->|rw\()"
# Upstream's passes, its translation or LLVM fail on these.
NOT_UPSTREAM = [
    r"nvgpu.ldmatrix.*f8E",
    r"nvgpu.mma.*bf16",
    r"nvgpu.mma.sync.*\[16, .*f64",
    r"nvgpu.warpgroup.mma .*vector<64x8xf16>",
    r"inline_ptx.*(: f16|%tid|\$L)",
    r"tcgen05.(alloc|commit).*ptr<7>",
    r"wmma.load.*struct<\(i32\)>",
]


def function_of(sample):
    document = analysed(sample.text())
    return document.sections[0].operations[0], document.toolchain.registry


def with_distinct_operands(sample):
    """Every use of an argument gets an argument of its own, so that swapped operands show. All have LLVM types."""
    function, registry = function_of(sample)
    types = {argument.name: argument.type for argument in function.regions[0].blocks[0].arguments}
    convert, arguments, casts = TypeConverter(registry), [], []

    def renamed(use):
        if use[0] not in types or use[0] == "%r":
            return use[0]
        name, type_ = f"%use{len(arguments)}", types[use[0]]
        arguments.append(f"{name}_given: {convert(type_)}")
        casts.append(f"{name} = builtin.unrealized_conversion_cast {name}_given : {convert(type_)} to {type_}")
        return name

    body = re.sub(r"%\w+", renamed, sample.body)
    arguments += [f"%r: {types['%r']}"] if "%r" in types else []
    result = sample.result and convert(function.statement.type_attribute("function_type").results[0])
    if result and str(result) != sample.result:
        body = f"{body.replace('%r ', '%own ')}\n%r = builtin.unrealized_conversion_cast %own : {sample.result} to {result}"
    return Sample(", ".join(arguments), "\n".join([*casts, body]), sample.opcode, str(result))


def by_chip(samples):
    groups = defaultdict(list)
    for sample in samples:
        function, registry = function_of(sample)
        needs = requirement_of([function], registry)
        groups[next((c for c in ("sm_100a", "sm_90a", "sm_120a") if c in needs.chips), needs.oldest_chip())].append(
            sample
        )
    return groups


def with_descriptors(text):
    """An mbarrier group is a pointer to us, and a memref's descriptor to upstream."""
    whole = "!llvm.struct<(ptr<3>, ptr<3>, i64, array<1 x i64>, array<1 x i64>)>"
    cast, group = "builtin.unrealized_conversion_cast", r"(!nvgpu.mbarrier.group<.*>)"
    packed = rf"\1_none = llvm.mlir.poison : {whole}\n\1_all = llvm.insertvalue \2, \1_none[1] : {whole}"
    text = re.sub(rf"(%\w+) = {cast} (%\w+) : \S+ to {group}", rf"{packed}\n\1 = {cast} \1_all : {whole} to \3", text)
    unpacked = rf"%all = {cast} %own : \1 to {whole}\n%r = llvm.extractvalue %all[1] : {whole}"
    return re.sub(rf"%r = {cast} %own : {group} to !llvm.ptr<3>", unpacked, text)


def upstream_ptx(text, chip):
    """None where upstream does not get that far."""
    converted = run("mlir-opt-22", *PASSES.split(), text=with_descriptors(text))
    translated = run("mlir-translate-22", "--mlir-to-llvmir", text=converted.stdout)
    if converted.returncode or translated.returncode:
        return None
    try:
        return wait_for(WORKER.compile(f'target triple = "{TRIPLE}"\n{translated.stdout}', Job(chip, 90)))
    except CodeGenerationError:
        return None


def functions(code):
    return re.split(r"^\.visible \.func", code, flags=re.MULTILINE)[1:]


def together(samples):
    text = "".join(with_distinct_operands(sample).text(f"sample{number}") for number, sample in enumerate(samples))
    return text.replace("#gpu.address_space<workgroup>", "3")  # only upstream's gpu pass knows the name


def matches(pattern, sample):
    return re.search(pattern, sample.body) is not None


def corrected(sample, function):
    for pattern, wrong, right in UPSTREAM_FAULTS:
        if matches(pattern, sample):
            function, count = re.subn(wrong, right, function)
            assert count, f"upstream no longer has this fault: {sample.body}"
    return function


@pytest.mark.parametrize("module", samples_of("22"))
def test_each_sample_has_upstreams_instructions_and_operands(module):
    comparable = [s for s in samples_of("22")[module] if not any(matches(pattern, s) for pattern in NOT_UPSTREAM)]
    for chip, samples in by_chip(comparable).items():
        ours = functions(ptx(together(samples), target=chip, ptx="9.0"))
        theirs = functions(upstream_ptx(together(samples), chip))
        for sample, mine, other in zip(samples, ours, theirs, strict=True):
            agrees = trace(mine) == trace(corrected(sample, other))
            assert agrees != matches(MISCOMPILED_UPSTREAM, sample), sample.body


@pytest.mark.parametrize("pattern", NOT_UPSTREAM)
def test_upstream_cannot_judge_the_samples_that_are_left_out(pattern):
    samples = [sample for module in samples_of("22").values() for sample in module if matches(pattern, sample)]
    assert samples
    for chip, group in by_chip(samples).items():
        assert [sample.body for sample in group if upstream_ptx(together([sample]), chip)] == []


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        (r"@!phase_over", "@phase_over"),
        (r"@!phase_over bra TRY_AGAIN;", ""),
        (r"\], (%r\d+), (%r\d+);", r"], \2, \1;"),
        (r"try_wait", "test_wait"),
    ],
)
def test_the_comparison_sees_a_slip_in_a_wait_loop(right, wrong):
    sample = next(sample for sample in samples_of("22")["nvvm/mbarrier"] if sample.op.endswith("try_wait.parity"))
    (function,) = functions(ptx(together([sample])))
    assert trace(re.sub(right, wrong, function)) != trace(function)


def test_a_second_warpgroup_stores_inside_its_memref_where_upstream_goes_64_rows_further():
    (sample,) = (sample for sample in samples_of("22")["nvgpu/warpgroup"] if sample.op.endswith("store"))
    ours, theirs = (functions(code(together([sample])))[0] for code in (ptx, lambda text: upstream_ptx(text, "sm_90a")))
    assert trace(ours, first_thread=128) == trace(ours) == trace(theirs)
    (_, stored), (_, further) = trace(ours)[0], trace(theirs, first_thread=128)[0]
    assert min(further) - min(stored) == 64 * 8 * 4
