/** One user's way through the extension: each step starts where the one before it ended. */
import assert from "node:assert/strict";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import * as path from "node:path";
import { after, before, describe, test } from "node:test";
import { newFolder, writeFile, writeScript } from "../scratch";
import { clickLine, eventually, linesWith, missingTools, textOf, Workbench } from "./workbench";

const KERNEL = `\
// Counts the threads of a warp whose element is positive.
llvm.func @count(%in: !llvm.ptr<1>, %out: !llvm.ptr<1>)
    attributes {nvvm.kernel} {
  %zero = llvm.mlir.constant(0 : i32) : i32
  %all = llvm.mlir.constant(-1 : i32) : i32
  %thread = nvvm.read.ptx.sreg.tid.x : i32
  %source = llvm.getelementptr %in[%thread]
      : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
  %element = llvm.load %source : !llvm.ptr<1> -> i32
  %positive = llvm.icmp "sgt" %element, %zero : i32
  %bits = nvvm.vote.sync ballot %all, %positive -> i1
  %count = llvm.intr.ctpop(%bits) : (i32) -> i32
  llvm.store %count, %out : i32, !llvm.ptr<1>
  llvm.return
}
`;
const VOTE = "%bits = nvvm.vote.sync ballot %all, %positive -> i1";
const SQUIGGLE = ".squiggly-error";
const HIGHLIGHT = "[class*=TextEditorDecorationType]";

describe("the extension in VS Code", { skip: missingTools() }, () => {
  const code = new Workbench();
  const folder = path.join(newFolder(), "kernels");
  const file = writeFile(folder, "count.mlir", KERNEL);
  const source = () => code.editor("count.mlir").and(code.page.locator('[data-uri^="vscode-remote"]'));
  const ptx = () => code.editor("count.ptx");

  // The workspace names a server of its own, which leaves a trace when it runs.
  const trace = path.join(newFolder(), "ran");
  const settings = { "nvvm.serverPath": path.join(folder, "server") };
  writeFile(folder, ".vscode/settings.json", JSON.stringify(settings));
  writeScript(folder, "server", `touch "${trace}"; echo "No module named nvvm_lsp" >&2; exit 1`);

  before(() => code.start());
  after(() => code.stop());

  let failed = false;
  function step(name: string, body: () => Promise<void>): void {
    test(name, async (context) => {
      if (failed) return context.skip("an earlier step failed");
      failed = true;
      await body().finally(() => code.screenshot(name));
      failed = false;
    });
  }

  function installedServer(): string {
    const storage = path.join(code.profile, "User/globalStorage/nvvm-lsp.nvvm-lsp");
    const receipt = JSON.parse(readFileSync(path.join(storage, "installed.json"), "utf8")) as { folder: string };
    return path.join(storage, receipt.folder, "bin/nvvm-lsp");
  }

  async function newLineAfter(line: string, text: string): Promise<void> {
    await clickLine(source(), line);
    await code.page.keyboard.press("Enter");
    await code.page.keyboard.insertText(text);
  }

  step("first use installs the server and draws a squiggle", async () => {
    await code.open(file);
    await code.notification("Install the nvvm-lsp server").getByRole("button", { name: "Install with ptxas" }).click();
    await code.notification("Installing nvvm-lsp").waitFor();
    await eventually(async () => assert.ok((await linesWith(source(), SQUIGGLE)).includes(VOTE)));
  });

  step("an untrusted workspace's server was not run", async () => {
    await code.status("Restricted Mode").waitFor();
    assert.equal(existsSync(trace), false);
  });

  step("a quick fix corrects the type", async () => {
    await code.command("View: Toggle Primary Side Bar Visibility");
    await clickLine(source(), "nvvm.vote.sync");
    // VS Code drops the request for this menu when a move of the cursor is still being handled.
    const menu = code.page.locator(".action-widget");
    await eventually(async () => {
      if (!(await menu.isVisible())) await code.page.keyboard.press("Control+.");
      await menu.locator(".focused", { hasText: "Change to `i32`" }).waitFor({ timeout: 3000 });
    });
    await code.page.keyboard.press("Enter");
    await eventually(async () => assert.match(await textOf(source()), /%positive -> i32/));
    await eventually(async () => assert.deepEqual(await linesWith(source(), SQUIGGLE), []));
  });

  step("the code lens opens PTX with its resources", async () => {
    await source().locator(".codelens-decoration a", { hasText: "Show PTX (needs sm_75)" }).click();
    await eventually(async () => assert.match(await textOf(ptx()), /count: \d+ registers, no spills, 0 B shared memory/));
    assert.match(await textOf(ptx()), /\.target sm_75/);
  });

  step("an error keeps the last output as stale", async () => {
    await newLineAfter("llvm.intr.ctpop", "%next = nvvm.shfl.sync ");
    await eventually(async () => assert.match(await textOf(ptx()), /^\/\/ STALE.*line 1\d[^]*\.entry count/));
  });

  step("completion offers the cases of an enum", async () => {
    await code.page.keyboard.press("Control+Space");
    const offered = code.page.locator(".suggest-widget .label-name");
    await eventually(async () => assert.deepEqual((await offered.allInnerTexts()).sort(), ["bfly", "down", "idx", "up"]));
    await offered.getByText("bfly").click();
    await code.page.keyboard.insertText(" %all, %count, %thread, %all : i32 -> i32");
    await code.page.keyboard.press("Escape");
  });

  step("the view follows the unsaved edit, and highlights its line", async () => {
    await eventually(async () => assert.match((await linesWith(ptx(), HIGHLIGHT)).join("\n"), /^shfl\.sync\.bfly\.b32 .*$/));
    assert.doesNotMatch(await textOf(ptx()), /STALE/);
    assert.equal(readFileSync(file, "utf8"), KERNEL);
  });

  step("the cursor in the PTX highlights the source", async () => {
    await clickLine(ptx(), "vote.sync.ballot");
    await eventually(async () => assert.deepEqual(await linesWith(source(), HIGHLIGHT), [VOTE.replace("i1", "i32")]));
    await code.page.keyboard.type("x");
    await code.page.getByText("Cannot edit in read-only editor").first().waitFor();
    await code.page.keyboard.press("Escape");
  });

  step("the picker overrides the chip, also after a restart", async () => {
    await clickLine(source(), "// Counts");
    await code.status("sm_75 (inferred)").click();
    await code.choose("sm_90a");
    await code.status("sm_90a (picked)").waitFor();
    await eventually(async () => assert.match(await textOf(ptx()), /\.target sm_90a/));

    symlinkSync(installedServer(), path.join(code.binFolder, "nvvm-lsp"));
    await code.command("NVVM: Show Server Log");
    await code.command("NVVM: Restart Server");
    await code.page.locator(".panel .view-line", { hasText: /on\sPATH/ }).waitFor();
    await code.command("View: Toggle Panel Visibility");
    await clickLine(source(), "// Counts");
    await code.page.locator('.editor-actions [aria-label*="Show LLVM IR"]').first().click();
    await eventually(async () => assert.match(await textOf(code.editor("count.ll")), /^; sm_90a[^]*define ptx_kernel/));
  });

  step("the chip comes from the setting, and before that from the project", async () => {
    writeFile(folder, ".vscode/settings.json", JSON.stringify({ ...settings, "nvvm.target": "sm_80" }));
    await code.status("sm_90a (picked)").click();
    await code.choose("Automatic");
    await code.status("sm_80 (setting)").waitFor();
    writeFile(folder, "nvvm-lsp.toml", 'target = "sm_89"\n');
    await code.status("sm_89 (project)").waitFor();
    await eventually(async () => assert.match(await textOf(code.editor("count.ll")), /^; sm_89/));
  });

  step("the status bar shows the release that the spellings call for", async () => {
    await code.status("MLIR 22").waitFor();
    await code.open(writeFile(folder, "later.mlir", "func.func @f() {\n  nvvm.memory.barrier gpu\n  return\n}\n"));
    await code.status("MLIR 24 (detected)").waitFor();
  });

  step("once trusted, the workspace's server runs, and its failure is explained", async () => {
    await code.status("Restricted Mode").click();
    await code.page.locator(".workspace-trust-editor .monaco-button", { hasText: /^Trust/ }).first().click();
    await code.notification(/did not start.*nvvm\.serverPath.*No module named nvvm_lsp/).waitFor();
    assert.equal(existsSync(trace), true);
  });
});
