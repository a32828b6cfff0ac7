from support.fixtures import assert_agrees_with_mlir, assert_marks, codes, problems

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
