/** Chooses the server program. */
import * as os from "node:os";
import * as path from "node:path";
import { executable, onPath } from "./programs";

export const PROGRAM = "nvvm-lsp";

export interface Places {
  setting: string;
  workspaceFolder?: string;
  trusted: boolean;
  /** The interpreter that the Python extension has selected. */
  python?: string;
  searchPath: string;
}

export interface Server {
  program: string;
  reason: string;
}

/** Throws where the setting names no program, since quietly running another server would hide the mistake. */
export async function locateServer(places: Places): Promise<Server | undefined> {
  if (places.setting) return { program: await fromSetting(places), reason: "named by nvvm.serverPath" };
  if (places.python && places.trusted) {
    const folder = path.dirname(places.python);
    const program = await onPath(PROGRAM, [folder, path.join(folder, "Scripts")].join(path.delimiter));
    if (program) return { program, reason: "in the selected Python environment" };
  }
  const program = await onPath(PROGRAM, places.searchPath);
  return program ? { program, reason: "on PATH" } : undefined;
}

async function fromSetting({ setting, workspaceFolder, trusted, searchPath }: Places): Promise<string> {
  let file = setting.replace(/^~(?=[/\\])/, () => os.homedir()).replace(/^\$\{workspaceFolder\}/, ".");
  const isBareName = path.basename(file) === file;
  if (!isBareName && !path.isAbsolute(file)) {
    if (!workspaceFolder) throw new Error(`nvvm.serverPath is relative (${setting}), but no folder is open.`);
    if (!trusted) throw new Error(`nvvm.serverPath points into the workspace (${setting}), which is not trusted.`);
    file = path.resolve(workspaceFolder, file);
  }
  const program = await (isBareName ? onPath(file, searchPath) : executable(file));
  if (!program) throw new Error(`nvvm.serverPath names ${file}, which is not a program that can be run.`);
  return program;
}
