"""The chips and PTX versions that inline PTX needs, held to `ptxas`."""

import re
from pathlib import Path

import pytest

from nvvm_lsp.catalog.chips import ANY_CHIP, CHIPS, PTX_VERSIONS, chip_number, ptx_text
from nvvm_lsp.dialects.nvvm.instruction_table import ROWS
from nvvm_lsp.dialects.nvvm.ptx_requirements import matching_rows, requirement_of_text
from nvvm_lsp.dialects.nvvm.ptx_text import instructions_in
from support.fixtures import codes, function
from support.judges import ptxas_errors
from support.lowering import lowered

LINES = [
    re.sub(r"(\w)\*(\d)", lambda vector: f"{{{', '.join(vector[1] * int(vector[2]))}}}", line)
    for line in Path(__file__).with_name("inline_instructions.ptx").read_text().splitlines()
    if line and not line.startswith("//")
]
REGISTERS = ".reg .pred p; .reg .b8 c; .reg .b16 h; .reg .b32 r; .reg .b64 d; .reg .b128 q; .reg .f32 f; .reg .f64 g;"
ASSEMBLED = [chip for chip in CHIPS if chip_number(chip) >= 75 and chip_number(chip) != 101]


def refused(lines, chip, version):
    head = f".version {ptx_text(version)} .target {chip} .address_size 64 .entry all() {{ {REGISTERS}"
    said = re.findall(r"line (\d+); (error|fatal)", ptxas_errors("\n".join([head, *lines, "}"]), chip))
    unread = [line for number, kind in said if kind == "fatal" for line in lines[int(number) - 1 :]]
    return {lines[int(number) - 2] for number, _ in said} | (refused(unread, chip, version) if unread else set())


@pytest.mark.parametrize("chip", ASSEMBLED)
def test_the_table_allows_just_what_ptxas_does(chip):
    needs = {line: requirement_of_text(line) for line in LINES}
    for version in (version for version in PTX_VERSIONS if version >= CHIPS[chip]):
        lacking = {line for line in LINES if chip not in needs[line].chips or needs[line].ptx_on(chip) > version}
        assert lacking == refused(LINES, chip, version), version


def test_each_row_has_an_instruction_that_ptxas_judges():
    assert {key for line in LINES for one in instructions_in(line) for key in matching_rows(one)} == set(ROWS)


@pytest.mark.parametrize(
    "code",
    [
        "@$1 elect.sync _|$0, -1;",
        "@!%p elect.sync _|{$w0}, -1;",
        "{\n\t.reg .pred p;\n\tagain:\n\telect.sync _|p, -1;\n\t@!p bra again;\n}",
        "{ .reg .pred p; again${:uid}: { @p elect.sync _|p, -1; } }",
        ".loc 1 2 3\nelect.sync _|$0, -1; // wgmma.fence.sync.aligned;",
    ],
)
def test_an_instruction_is_found_behind_guards_labels_and_braces(code):
    assert requirement_of_text(code) == requirement_of_text("elect.sync _|p, -1;") != ANY_CHIP


@pytest.mark.parametrize("code", ["", "mfence", "s_waitcnt vmcnt(0)", "/* tcgen05.fence; */", "brand.new.f32 $0;"])
def test_other_text_needs_nothing(code):
    assert requirement_of_text(code) == ANY_CHIP


FENCE = "fence.proxy.async::generic.release.sync_restrict::shared::cta.cluster;"


@pytest.mark.parametrize(
    "op", [f'llvm.inline_asm has_side_effects "{FENCE}", "" : () -> ()', f'nvvm.inline_ptx "{FENCE}"']
)
def test_both_ops_choose_and_check_the_target(op):
    text = function("", op)
    result = lowered(text)
    assert result.target[:2] == ("sm_90", 86)
    assert ptxas_errors(result.text) == ""
    assert codes(f"// nvvm-lsp: target=sm_89\n{text}") == ["ptx/chip"]
    assert codes(f"// nvvm-lsp: target=sm_90 ptx-version=8.5\n{text}") == ["ptx/version"]
