/** The extension's own installation of the server: the bundled wheel in a virtual environment. */
import { createHash } from "node:crypto";
import * as fs from "node:fs/promises";
import * as path from "node:path";
import { PROGRAM } from "./locate";
import { messageOf, onPath, run, WINDOWS } from "./programs";

const PYTHON_NAMES = ["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11", "py"];
const OLDEST_MINOR = 11;

/** Written last, so that a cancelled or failed installation never counts as one. */
interface Receipt {
  folder: string;
  wheelHash: string;
  withPtxas: boolean;
}

export interface Installation {
  program: string;
  withPtxas: boolean;
  /** False once the extension carries another wheel, or the Python behind the environment is gone. */
  current: boolean;
}

export interface InstallOptions {
  withPtxas: boolean;
  /** Tried before those on `searchPath`. */
  python?: string;
  searchPath: string;
  signal?: AbortSignal;
  report: (step: string) => void;
  log: (output: string) => void;
}

export class PrivateEnvironment {
  private readonly receiptFile: string;

  constructor(
    private readonly storage: string,
    private readonly wheelFolder: string,
  ) {
    this.receiptFile = path.join(storage, "installed.json");
  }

  async find(): Promise<Installation | undefined> {
    const receipt = await this.receipt();
    if (!receipt) return undefined;
    const folder = path.join(this.storage, receipt.folder);
    const program = tool(folder, PROGRAM);
    const intact = (await exists(program)) && (await exists(tool(folder, "python")));
    return { program, withPtxas: receipt.withPtxas, current: intact && receipt.wheelHash === (await this.wheel()).hash };
  }

  /** Returns the server program. The earlier installation stays until the new one works. */
  async install(options: InstallOptions): Promise<string> {
    const wheel = await this.wheel();
    await fs.mkdir(this.storage, { recursive: true });
    const folder = await fs.mkdtemp(path.join(this.storage, "server-"));
    try {
      options.report("creating a Python environment");
      await createEnvironment(folder, options);
      options.report("downloading and installing packages");
      await pipInstall(folder, wheel.file + (options.withPtxas ? "[ptxas]" : ""), options);
      options.log(await run(tool(folder, PROGRAM), ["--version"], options.signal));
    } catch (error) {
      await remove(folder);
      throw error;
    }
    const earlier = await this.receipt();
    const receipt: Receipt = { folder: path.basename(folder), wheelHash: wheel.hash, withPtxas: options.withPtxas };
    await fs.writeFile(this.receiptFile, JSON.stringify(receipt));
    if (earlier) await remove(path.join(this.storage, earlier.folder));
    return tool(folder, PROGRAM);
  }

  private async receipt(): Promise<Receipt | undefined> {
    try {
      const receipt = JSON.parse(await fs.readFile(this.receiptFile, "utf8")) as Receipt;
      return /^server-\w+$/.test(receipt.folder) ? receipt : undefined;
    } catch {
      return undefined;
    }
  }

  private async wheel(): Promise<{ file: string; hash: string }> {
    const name = (await fs.readdir(this.wheelFolder)).find((entry) => entry.endsWith(".whl"));
    if (!name) throw new Error("This build of the extension carries no server. Build it with `npm run package`.");
    const file = path.join(this.wheelFolder, name);
    const content = await fs.readFile(file);
    return { file, hash: createHash("sha256").update(content).digest("hex") };
  }
}

async function createEnvironment(folder: string, { python, searchPath, signal, log }: InstallOptions): Promise<void> {
  const found = await Promise.all(PYTHON_NAMES.map((name) => onPath(name, searchPath)));
  const flaws: string[] = [];
  for (const candidate of new Set([python, ...found])) {
    if (!candidate) continue;
    signal?.throwIfAborted();
    const version = /^Python (\d+)\.(\d+)/m.exec(await run(candidate, ["--version"], signal).catch(() => ""));
    if (!version) {
      flaws.push(`${candidate} does not run`);
    } else if (version[1] !== "3" || Number(version[2]) < OLDEST_MINOR) {
      flaws.push(`${candidate} is ${version[0]}`);
    } else {
      try {
        await run(candidate, ["-I", "-m", "venv", "--clear", folder], signal);
        return;
      } catch (error) {
        log(messageOf(error));
        flaws.push(`${candidate} cannot create a virtual environment (on Debian and Ubuntu, install python3-venv)`);
      }
    }
  }
  throw new Error(`It needs Python 3.${OLDEST_MINOR} or later, but ${flaws.join("; ") || "no Python is on PATH"}.`);
}

async function pipInstall(folder: string, requirement: string, { signal, log }: InstallOptions): Promise<void> {
  // Building llvmlite from source needs LLVM, and fails with a far less clear message than a missing wheel does.
  const flags = ["--no-input", "--disable-pip-version-check", "--only-binary", "llvmlite"];
  try {
    log(await run(tool(folder, "python"), ["-I", "-m", "pip", "install", ...flags, requirement], signal));
  } catch (error) {
    log(messageOf(error));
    throw new Error(explainPipFailure(messageOf(error)), { cause: error });
  }
}

export function explainPipFailure(output: string): string {
  const last = output.match(/(?<=^ERROR: ).*/gm)?.at(-1) ?? output.split("\n").at(-1);
  const unreachable = /Retrying \(Retry|CERTIFICATE_VERIFY_FAILED/.test(output);
  return unreachable
    ? `pip cannot reach its package index. Check the network, and pip's proxy and certificate settings. (${last})`
    : `pip failed: ${last}`;
}

function tool(folder: string, name: string): string {
  return WINDOWS ? path.join(folder, "Scripts", `${name}.exe`) : path.join(folder, "bin", name);
}

function exists(file: string): Promise<boolean> {
  return fs.access(file).then(
    () => true,
    () => false,
  );
}

/** Windows refuses while another window runs that server, which costs only disk space. */
async function remove(folder: string): Promise<void> {
  await fs.rm(folder, { recursive: true, force: true }).catch(() => undefined);
}
