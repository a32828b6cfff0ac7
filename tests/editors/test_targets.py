"""The commands behind the chip indicator and picker, over standard input and output."""

import asyncio
import sys

import pytest
import pytest_lsp
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pytest_lsp import ClientServerConfig, LanguageClient

pytestmark = pytest.mark.asyncio(loop_scope="module")
NEEDS_SM_80 = """\
llvm.func @copy() attributes {nvvm.kernel} {
  nvvm.cp.async.commit.group
  llvm.return
}
"""
COMMENT = "// nvvm-lsp: target=sm_86\n"
TWO_MODULES = (
    f'gpu.module @stated [#nvvm.target<chip = "sm_90a">] {{\n{NEEDS_SM_80}}}\ngpu.module @plain {{\n{NEEDS_SM_80}}}\n'
)


@pytest_lsp.fixture(
    config=ClientServerConfig([sys.executable, "-m", "nvvm_lsp", "serve", "--stdio"]),
    scope="module",
    loop_scope="module",
)
async def client(lsp_client: LanguageClient):
    await lsp_client.initialize_session(lsp.InitializeParams(lsp.ClientCapabilities()))
    yield
    await lsp_client.shutdown_session()


class Editor:
    def __init__(self, client, folder):
        self.client, self.folder = client, folder

    def open(self, text, name="kernel.mlir"):
        uri = (self.folder / name).as_uri()
        self.client.text_document_did_open(lsp.DidOpenTextDocumentParams(lsp.TextDocumentItem(uri, "mlir", 1, text)))
        return uri

    def configure(self, **settings):
        unset = {"target": "", "ptxVersion": "", "mlirVersion": "", "select": [], "ignore": []}
        self.client.workspace_did_change_configuration(lsp.DidChangeConfigurationParams({"nvvm": unset | settings}))

    def run(self, command, **argument):
        return self.client.workspace_execute_command_async(lsp.ExecuteCommandParams(command, arguments=[argument]))

    async def chip(self, uri, line=0):
        report = await self.run("nvvm.target", uri=uri, position={"line": line, "character": 2})
        return report["target"], report["source"]

    async def wait_for_codes(self, uri, codes):
        async with asyncio.timeout(60):
            while uri not in self.client.diagnostics or [found.code for found in self.client.diagnostics[uri]] != codes:
                await self.client.wait_for_notification(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)


@pytest.fixture
async def editor(client, tmp_path):
    created = Editor(client, tmp_path)
    created.configure()
    return created


async def test_each_source_comes_before_the_last(editor, tmp_path):
    uri = editor.open(NEEDS_SM_80)
    assert await editor.chip(uri) == ("sm_80", "inferred")
    editor.configure(target="sm_87")
    assert await editor.chip(uri) == ("sm_87", "editor")
    (tmp_path / "nvvm-lsp.toml").write_text('target = "sm_89"\n')
    assert await editor.chip(editor.open(NEEDS_SM_80, "in_project.mlir")) == ("sm_89", "project")
    uri = editor.open(COMMENT + TWO_MODULES, "modules.mlir")
    assert await editor.chip(uri, line=9) == ("sm_86", "comment")
    assert await editor.chip(uri, line=3) == ("sm_90a", "attribute")
    await editor.run("nvvm.overrideTarget", uri=uri, target="sm_100")
    assert await editor.chip(uri, line=3) == ("sm_100", "override")


async def test_an_override_checks_and_lowers_one_document_and_outlives_a_change_of_settings(editor):
    uri, other = editor.open(NEEDS_SM_80), editor.open(NEEDS_SM_80, "other.mlir")
    await editor.run("nvvm.overrideTarget", uri=uri, target="sm_75")
    await editor.wait_for_codes(uri, ["ptx/chip"])
    await editor.run("nvvm.overrideTarget", uri=uri, target="sm_90")
    await editor.wait_for_codes(uri, [])
    editor.configure(target="sm_86")
    assert await editor.chip(other) == ("sm_86", "editor")
    assert (await editor.run("nvvm.lower", uri=uri, emit="ptx"))["target"] == "sm_90"
    await editor.run("nvvm.overrideTarget", uri=uri, target=None)
    assert await editor.chip(uri) == ("sm_86", "editor")


async def test_the_list_says_which_chips_have_every_op(editor):
    fits = {chip["name"]: chip["fits"] for chip in await editor.run("nvvm.chips", uri=editor.open(NEEDS_SM_80))}
    assert (fits["sm_75"], fits["sm_80"], fits["sm_120a"]) == (False, True, True)


async def test_code_that_no_chip_can_run_has_none(editor):
    ops = "nvvm.wgmma.fence.aligned\n  nvvm.tcgen05.relinquish_alloc_permit"
    uri = editor.open(NEEDS_SM_80.replace("nvvm.cp.async.commit.group", ops))
    assert await editor.chip(uri) == (None, "inferred")
    assert {chip["fits"] for chip in await editor.run("nvvm.chips", uri=uri)} == {False}


@pytest.mark.parametrize("text", ["", "llvm.func @unfinished(%"])
async def test_a_text_without_device_code_has_the_default_chip(editor, text):
    assert await editor.chip(editor.open(text), line=5) == ("sm_75", "inferred")


@pytest.mark.parametrize(
    ("command", "argument", "message"),
    [
        ("nvvm.overrideTarget", {"target": "sm90"}, "`sm90` is not a chip"),
        ("nvvm.target", {"position": {"line": -1}}, "`position` is"),
        ("nvvm.chips", {"uri": "file:///closed.mlir"}, "is not open"),
    ],
)
async def test_a_wrong_argument_is_named(editor, command, argument, message):
    with pytest.raises(JsonRpcException, match=message):
        await editor.run(command, **{"uri": editor.open(NEEDS_SM_80), **argument})


async def test_the_release_is_reported_with_its_source(editor):
    later = NEEDS_SM_80.replace("nvvm.cp.async.commit.group", "nvvm.memory.barrier gpu")
    texts = [NEEDS_SM_80, later, *(f"// nvvm-lsp: mlir-version={one}\n{later}" for one in ("21", "newer"))]
    reports = [await editor.run("nvvm.release", uri=editor.open(text, f"{n}.mlir")) for n, text in enumerate(texts)]
    assert [(report["release"], report["source"]) for report in reports] == [
        ("22", "default"),
        ("24", "detected"),
        ("21", "set"),
        ("24", "newer"),
    ]
