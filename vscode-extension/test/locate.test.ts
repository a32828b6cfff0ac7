import assert from "node:assert/strict";
import * as path from "node:path";
import { test } from "node:test";
import { locateServer, type Places } from "../src/locate";
import { newFolder, writeFile, writeScript } from "./scratch";

const workspaceFolder = newFolder();
const inWorkspace = writeScript(workspaceFolder, "my tools/nvvm-lsp");
const inEnvironment = writeScript(newFolder(), "bin/nvvm-lsp");
const onPath = writeScript(newFolder(), "nvvm-lsp");
const everywhere: Places = {
  setting: inWorkspace,
  workspaceFolder,
  trusted: true,
  python: path.join(path.dirname(inEnvironment), "python"),
  searchPath: path.dirname(onPath),
};
const locate = async (changes: Partial<Places>) => (await locateServer({ ...everywhere, ...changes }))?.program;

test("the setting comes first, then the Python environment, then PATH", async () => {
  assert.equal(await locate({}), inWorkspace);
  assert.equal(await locate({ setting: "" }), inEnvironment);
  assert.equal(await locate({ setting: "", python: path.join(newFolder(), "python") }), onPath);
  assert.equal(await locate({ setting: "", python: undefined, searchPath: newFolder() }), undefined);
});

test("the setting may be relative to the workspace, or a name on PATH", async () => {
  assert.equal(await locate({ setting: "${workspaceFolder}/my tools/nvvm-lsp" }), inWorkspace);
  assert.equal(await locate({ setting: "my tools/nvvm-lsp" }), inWorkspace);
  assert.equal(await locate({ setting: "nvvm-lsp" }), onPath);
});

test("a wrong setting is an error, not a reason to run another server", async () => {
  await assert.rejects(locate({ setting: "/no/such/server" }), /names \/no\/such\/server, which is not a program/);
  await assert.rejects(locate({ setting: writeFile(newFolder(), "notes", "") }), /not a program/);
  await assert.rejects(locate({ setting: "bin/nvvm-lsp", workspaceFolder: undefined }), /no folder is open/);
});

test("nothing is taken from an untrusted workspace", async () => {
  await assert.rejects(locate({ setting: "${workspaceFolder}/my tools/nvvm-lsp", trusted: false }), /not trusted/);
  assert.equal(await locate({ setting: "", trusted: false }), onPath);
  const relative = path.relative(".", path.dirname(inWorkspace));
  assert.equal(await locate({ setting: "", trusted: false, searchPath: relative }), undefined);
});
