/** Shell scripts play Python here. The test in VS Code installs with the real one. */
import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import * as path from "node:path";
import { test } from "node:test";
import { explainPipFailure, PrivateEnvironment } from "../src/privateEnvironment";
import { newFolder, writeFile, writeScript } from "./scratch";

function python({ version = "3.12.1", pip = "", hasVenv = true } = {}): string {
  const tools = newFolder();
  writeScript(tools, "bin/python", pip);
  writeScript(tools, "bin/nvvm-lsp");
  const venv = hasVenv ? `cp -r "${tools}/bin" "$5"` : "exit 1";
  return writeScript(newFolder(), "python3", `if [ "$1" = --version ]; then echo Python ${version}; else ${venv}; fi`);
}

function setUp() {
  const [storage, wheels] = [newFolder(), newFolder()];
  writeFile(wheels, "server.whl", "first");
  const environment = new PrivateEnvironment(storage, wheels);
  const install = (pythons: string[], signal?: AbortSignal) => {
    const searchPath = pythons.map((file) => path.dirname(file)).join(path.delimiter);
    return environment.install({ withPtxas: true, searchPath, signal, report: () => {}, log: () => {} });
  };
  return { storage, wheels, environment, install };
}

test("a failure says what is missing, and leaves nothing behind", async () => {
  const { storage, environment, install } = setUp();
  await assert.rejects(install([]), /needs Python 3\.11 or later, but no Python is on PATH/);
  await assert.rejects(install([python({ version: "3.9.2" })]), /python3 is Python 3\.9/);
  await assert.rejects(install([python({ hasVenv: false })]), /install python3-venv/);
  const pip = "echo 'ERROR: No matching distribution found for llvmlite' >&2; exit 1";
  await assert.rejects(install([python({ pip })]), /pip failed: No matching distribution found for llvmlite/);
  await assert.rejects(install([python()], AbortSignal.abort()), /aborted/);
  assert.deepEqual(readdirSync(storage), []);
  assert.equal(await environment.find(), undefined);
});

test("a network failure is not blamed on the package that pip asked for first", () => {
  const output = "WARNING: Retrying (Retry(total=0)) after connection broken\nERROR: No matching distribution found for pygls";
  assert.match(explainPipFailure(output), /^pip cannot reach its package index/);
});

test("a new wheel outdates the installation, which stays until its successor works", async () => {
  const { wheels, environment, install } = setUp();
  const first = await install([python()]);
  assert.deepEqual(await environment.find(), { program: first, withPtxas: true, current: true });
  writeFile(wheels, "server.whl", "second");
  await assert.rejects(install([python({ pip: "exit 1" })]), /pip failed/);
  assert.deepEqual(await environment.find(), { program: first, withPtxas: true, current: false });
  const second = await install([python()]);
  assert.deepEqual(await environment.find(), { program: second, withPtxas: true, current: true });
  assert.equal(existsSync(first), false);
});
