/** Temporary folders and small programs for tests. */
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import * as os from "node:os";
import * as path from "node:path";

const root = mkdtempSync(path.join(os.tmpdir(), "nvvm-test-"));
process.on("exit", () => rmSync(root, { recursive: true, force: true, maxRetries: 3 }));

export function newFolder(): string {
  return mkdtempSync(path.join(root, "f"));
}

export function writeFile(folder: string, name: string, text: string, mode = 0o644): string {
  const file = path.join(folder, name);
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(file, text, { mode });
  return file;
}

export function writeScript(folder: string, name: string, body = ""): string {
  return writeFile(folder, name, `#!/bin/sh\n${body}\n`, 0o755);
}
