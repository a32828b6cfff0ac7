import pytest

from support.command import FENCE, WRONG_VOTE, found, run, write


def chips(*arguments, **given):
    return [message.split()[0] for message in found("message", *arguments, **given)]


def test_the_nearest_configuration_wins_whole():
    write(
        {
            "nvvm-lsp.toml": 'target = "sm_70"\nignore = ["mlir"]',
            "pyproject.toml": '[tool.nvvm-lsp]\ntarget = "sm_72"',
            "a.mlir": FENCE,
            "b/pyproject.toml": '\ufeff[tool.nvvm-lsp]\r\ntarget = "sm_75"\r\n',
            "b/deep/b.mlir": FENCE + WRONG_VOTE,
            "c/pyproject.toml": '[project]\ndependencies = ["nvvm-lsp"]',
            "c/c.mlir": FENCE + WRONG_VOTE,
        }
    )
    assert chips() == ["sm_70", "sm_75", "a", "sm_70"]
    assert chips("--config", "pyproject.toml", "--select", "ptx") == ["sm_72"] * 3
    assert chips("--isolated", "--select", "ptx") == []


def test_the_order_of_precedence():
    overrides = [("old/", "sm_72"), ("./old/x*.mlir", "sm_75")]
    write(
        {
            "nvvm-lsp.toml": 'target = "sm_70"\n'
            + "".join(f'[[overrides]]\npaths = ["{p}"]\ntarget = "{t}"\n' for p, t in overrides)
        }
    )
    comment = "// nvvm-lsp: target=sm_80\n"
    module = f'{comment}gpu.module @m [#nvvm.target<chip = "sm_86">] {{\n{FENCE}}}\n'
    write(
        {
            "a.mlir": FENCE,
            "old/a.mlir": FENCE,
            "old/x.mlir": FENCE,
            "old/x1.mlir": comment + FENCE,
            "old/x2.mlir": module,
        }
    )
    assert chips() == ["sm_70", "sm_72", "sm_75", "sm_80", "sm_86"]
    assert chips("--target", "sm_89") == ["sm_89"] * 5
    assert chips("-", stdin=FENCE) == ["sm_70"]
    assert chips("-", "--stdin-filename", "old/unsaved.mlir", stdin=FENCE) == ["sm_72"]


def test_lower_and_format_follow_the_configuration():
    write({"nvvm-lsp.toml": 'target = "sm_90a"\nptx-version = 8.4\nexclude = ["skip.mlir"]', "a.mlir": FENCE})
    write({"skip.mlir": FENCE.replace("  ", "     ")})
    lowered = run("lower", "a.mlir", "--no-resources").stdout
    assert ".target sm_90a" in lowered and ".version 8.4" in lowered
    assert (run("format", "--check").status, run("format", "--check", "--isolated").status) == (0, 1)


CHIP, VOTE = "ptx/chip", "mlir/vote-result-type"


@pytest.mark.parametrize(
    ("configuration", "comment", "flags", "codes"),
    [
        ('select = ["ptx"]', "", [], [CHIP]),
        ('select = ["ptx"]', "", ["--ignore", CHIP], []),
        ('select = ["ptx"]', "select=mlir", [], [VOTE]),
        ('ignore = ["ptx"]', "", ["--select", "all"], [CHIP, VOTE]),
        ('ignore = ["ptx"]', f"ignore={VOTE}", [], []),
        (f'select = ["{CHIP}"]\nignore = ["ptx"]', "", [], [CHIP]),
        ("", "ignore=ptx", ["--select", "ptx,mlir"], [CHIP, VOTE]),
        ("", "ignore-file[ptx]", ["--select", "ptx", "--select", "mlir"], [VOTE]),
    ],
)
def test_which_rules_are_reported(configuration, comment, flags, codes):
    write({"nvvm-lsp.toml": configuration, "a.mlir": f"// nvvm-lsp: target=sm_80 {comment}\n{FENCE}{WRONG_VOTE}"})
    assert found("code", *flags) == codes


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('ptx_version = "8.0"', "did you mean `ptx-version`"),
        ('chip = "sm_80"', "did you mean `target`"),
        ('target = "sm90a"', "did you mean `sm_90a`"),
        ('target = ["sm_80"]', "takes one value"),
        ("mlir-version = 3", "not an MLIR release"),
        ('ignore = ["ptx/chips"]', "did you mean `ptx/chip`"),
        ('select = "ptx"', "takes a list"),
        ('exclude = "old"', "needs a list"),
        ('[[overrides]]\npath = ["a"]', "did you mean `paths`"),
        ('[[overrides]]\ntarget = "sm_80"', "`paths` needs a list"),
        ('[overrides]\npaths = ["a"]', "double brackets"),
        ('[tool.nvvm-lsp]\ntarget = "sm_80"', "stand at the top"),
        ("target = sm_80", "line 1"),
        ("# é".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_wrong_configuration_is_named_and_nothing_is_touched(text, said, tmp_path):
    write({"a.mlir": WRONG_VOTE, "z/nvvm-lsp.toml": text, "z/b.mlir": ""})
    done = run("check", "--fix")
    assert (done.status, done.stdout, (tmp_path / "a.mlir").read_text("utf-8")) == (2, "", WRONG_VOTE)
    assert said in done.stderr and "z/nvvm-lsp.toml" in done.stderr
