/** Finding and running other programs. No shell is involved, so paths and arguments stay text. */
import { execFile } from "node:child_process";
import * as os from "node:os";
import * as path from "node:path";
import which from "which";

export const WINDOWS = process.platform === "win32";

/** A relative entry of PATH would mean the open folder, whose programs we must not run unasked. */
export async function onPath(name: string, searchPath: string): Promise<string | undefined> {
  for (const folder of searchPath.split(path.delimiter).filter((entry) => path.isAbsolute(entry))) {
    const found = await executable(path.join(folder, name));
    if (found) return found;
  }
  return undefined;
}

/** The file if it can be run; on Windows, with its extension. */
export async function executable(file: string): Promise<string | undefined> {
  return (await which(file, { nothrow: true })) ?? undefined;
}

/** Resolves to all that it printed. Rejects with that text too, if it fails. */
export function run(program: string, args: string[], signal?: AbortSignal): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(program, args, { signal, cwd: os.homedir(), windowsHide: true, maxBuffer: 1 << 26 }, (error, out, err) => {
      const output = `${out}${err}`.trim();
      if (error) reject(new Error(output || error.message));
      else resolve(output);
    });
  });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
