import pytest

from nvvm_lsp.checks.mlir_chips import check_mlir_chips
from nvvm_lsp.documents.toolchain import toolchain
from support.fixtures import analysed, assert_agrees_with_mlir, assert_marks, codes, pinned, problems
from support.judges import mlir_errors

RELINQUISH = "nvvm.tcgen05.relinquish_alloc_permit"
OPS = (
    "nvvm.cluster.arrive",
    "nvvm.cluster.wait",
    "%r = nvvm.redux.sync add %x, %x : i32 -> i32",
    "%r = nvvm.shfl.sync up %x, %x, %x, %x : i32 -> i32",
    "nvvm.wgmma.fence.aligned",
    RELINQUISH,
)


def module(targets, op=""):
    return f"gpu.module @m [{targets}] {{\nllvm.func @f(%x: i32) {{\n{op}\nllvm.return\n}}\n}}"


def on(chip, op="", more=""):
    return module(f'#nvvm.target<chip = "{chip}"{more}>', op)


def test_the_parameters_are_judged_as_by_mlir():
    wrong = ("O = -1", "O = 4", 'chip = ""', 'triple = ""', "link = [1]", 'link = ["a.bc", @b]', 'chip = "sm_13"')
    right = ("O = 0", "O = 3", 'features = ""', "link = []", 'link = ["a.bc"]', "flags = {fast}", 'chip = "sm_999"')
    right += ('chip = "sm_13", verifyTarget = false',)
    assert assert_agrees_with_mlir(module(f"#nvvm.target<{text}>") for text in wrong + right) == len(wrong)


def test_each_op_is_held_to_each_chip_as_by_mlir():
    chips = ("sm_20", "sm_30", "sm_80", "sm_90", "sm_90a", "sm_100", "sm_100a", "sm_100f", "sm_101a", "sm_103a")
    assert assert_agrees_with_mlir(on(chip, op) for chip in chips for op in OPS) == 23


def test_defaults_several_targets_and_the_switch_count_as_in_mlir():
    texts = [
        *(module("#nvvm.target", op) for op in OPS),
        *(on("sm_50", op, ", verifyTarget = false") for op in OPS),
        module('#nvvm.target<chip = "sm_90">, #nvvm.target<chip = "sm_80">', "nvvm.cluster.wait"),
        'gpu.module @outer [#nvvm.target<chip = "sm_80">] {\n' + on("sm_90", "nvvm.cluster.wait") + "\n}",
    ]
    assert assert_agrees_with_mlir(texts) == 6


def test_an_op_gets_one_finding_though_the_chip_lacks_it_too():
    assert_marks("""
        gpu.module @m [#nvvm.target<chip = "sm_80">] {
          llvm.func @f() {
            nvvm.cluster.wait
        //  ^^^^^^^^^^^^^^^^^ mlir/target-chip
            llvm.return
          }
        }
    """)


def test_the_check_follows_the_attribute_and_not_the_chosen_target():
    assert codes(on("sm_80", "nvvm.cluster.wait"), target="sm_90") == ["mlir/target-chip"]


def test_a_missing_chip_is_named_as_the_cause():
    (found,) = problems(module("#nvvm.target<O = 3>", "nvvm.cluster.wait"))
    assert "has no `chip`, which means sm_50" in found.message


def test_where_mlir_is_wrong_about_a_chip_the_message_says_both():
    (found,) = problems(on("sm_103a", RELINQUISH))
    assert f"sm_103a has `{RELINQUISH}`, but MLIR accepts it only for sm_100a or sm_101a" in found.message
    assert codes(on("sm_103a", RELINQUISH, ", verifyTarget = false")) == []
    assert codes(f"llvm.func @f() {{\n{RELINQUISH}\nllvm.return\n}}", target="sm_103a") == []


def refused_by_mlir(cases, release):
    """MLIR compares an op with the target before it verifies the op, so a bare name will do."""
    errors = mlir_errors([on(chip, f'"{name}"() : () -> ()') for name, chip in cases], release)
    return {case for case, error in zip(cases, errors, strict=True) if "is not supported on" in (error or "")}


def refused_by_us(names, chip, release):
    """The check is called directly, since the checker leaves out an op whose signature is wrong."""
    document = analysed(pinned(release, on(chip, "\n".join(f'"{name}"() : () -> ()' for name in names))))
    catalog, ops = document.toolchain.catalog, document.sections[0].walk()
    return {(op.name, chip) for op in ops if any(check_mlir_chips(op, catalog.op(op.name), None, catalog))}


@pytest.mark.parametrize("release", ["23", "24"])
def test_a_later_release_holds_every_op_to_each_chip_as_its_mlir_does(release):
    names = toolchain(release).catalog.op_names("nvvm")
    checked = refused_by_mlir([(name, "sm_20") for name in names], release)
    assert refused_by_us(names, "sm_20", release) == checked
    names = sorted(name for name, _ in checked)
    chips = ["sm_30", "sm_70", "sm_75", "sm_80", "sm_89", "sm_90", "sm_90a", "sm_100", "sm_100a", "sm_100f", "sm_101a"]
    chips += ["sm_101f", "sm_103a", "sm_103f", "sm_107", "sm_107a", "sm_107f", "sm_110a", "sm_110f", "sm_121f"]
    ours = {case for chip in chips for case in refused_by_us(names, chip, release)}
    assert ours == refused_by_mlir([(name, chip) for name in names for chip in chips], release)


@pytest.mark.parametrize(("release", "rejected"), [("23", 1), ("24", 4)])
def test_a_later_release_has_another_default_chip_and_24_reads_the_whole_name(release, rejected):
    texts = [on(chip) for chip in ("gfx90a", "sm_90x", "sm_90af", "sm_090", "sm_100f")]
    texts += [on("gfx90a", more=", verifyTarget = false"), module("#nvvm.target", "nvvm.cluster.wait")]
    assert assert_agrees_with_mlir(pinned(release, text) for text in texts) == rejected
    (found,) = problems(pinned(release, texts[-1]))
    assert "has no `chip`, which means sm_75" in found.message


def test_a_message_lists_the_members_of_a_family():
    (found,) = problems(pinned(24, on("sm_120a", RELINQUISH)))
    assert "needs sm_100a, sm_100f, sm_101a, sm_101f, sm_103a, sm_103f, sm_107a, sm_107f, sm_110a or" in found.message
