// Builds the server's wheel into dist/, for the .vsix to carry. PYTHON names the interpreter, 3.11 or later.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { env, platform } from "node:process";

const windows = platform === "win32";
const run = (program, ...args) => execFileSync(program, args, { stdio: "inherit" });

// A system's Python often has no pip outside an environment.
const pip = windows ? "build/venv/Scripts/pip.exe" : "build/venv/bin/pip";
if (!existsSync(pip)) run(env.PYTHON ?? (windows ? "python" : "python3"), "-m", "venv", "build/venv");

for (const name of readdirSync("dist")) if (name.endsWith(".whl")) rmSync(`dist/${name}`);
run(pip, "wheel", "--quiet", "--no-deps", "--wheel-dir", "dist", "..");
