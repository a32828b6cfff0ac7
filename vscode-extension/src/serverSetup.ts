/** Gets a server to run: finds one, or talks the user through installing it. */
import * as vscode from "vscode";
import { locateServer, type Server } from "./locate";
import { showFailure } from "./notices";
import { PrivateEnvironment } from "./privateEnvironment";
import { messageOf } from "./programs";
import { selectedPython } from "./pythonExtension";

const INSTALL = "Install";
const WITH_PTXAS = "Install with ptxas";
const SET_PATH = "Set Path";
const HAS_PTXAS = process.platform !== "darwin";

export class ServerSetup {
  private readonly environment: PrivateEnvironment;
  private installing?: Promise<string | undefined>;

  constructor(
    context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.environment = new PrivateEnvironment(context.globalStorageUri.fsPath, context.asAbsolutePath("dist"));
  }

  /** An installation that the user agreed to earlier is kept up to date without asking again. */
  async find(): Promise<Server | undefined> {
    const found = await locateServer({
      // VS Code leaves out an untrusted workspace's value: see `restrictedConfigurations` in package.json.
      setting: vscode.workspace.getConfiguration("nvvm").get("serverPath", "").trim(),
      workspaceFolder: vscode.workspace.workspaceFolders?.[0]?.uri.fsPath,
      trusted: vscode.workspace.isTrusted,
      python: await selectedPython(),
      searchPath: process.env.PATH ?? "",
    });
    if (found) return found;
    const own = await this.environment.find();
    if (!own) return undefined;
    const updated = own.current ? undefined : await this.install(own.withPtxas);
    return { program: updated ?? own.program, reason: "installed by the extension" };
  }

  /** Resolves to whether a server was installed. */
  async offerInstallation(): Promise<boolean> {
    const question =
      "Install the nvvm-lsp server into a private Python environment? Its libraries are downloaded with pip." +
      (HAS_PTXAS ? " NVIDIA's ptxas is optional, and adds register counts and libdevice." : "");
    const answers = HAS_PTXAS ? [INSTALL, WITH_PTXAS, SET_PATH] : [INSTALL, SET_PATH];
    const answer = await vscode.window.showInformationMessage(question, ...answers);
    if (answer === SET_PATH) await vscode.commands.executeCommand("workbench.action.openSettings", "nvvm.serverPath");
    return (answer === INSTALL || answer === WITH_PTXAS) && (await this.install(answer === WITH_PTXAS)) !== undefined;
  }

  private install(withPtxas: boolean): Promise<string | undefined> {
    this.installing ??= this.installWithProgress(withPtxas).finally(() => (this.installing = undefined));
    return this.installing;
  }

  private async installWithProgress(withPtxas: boolean): Promise<string | undefined> {
    const options = { location: vscode.ProgressLocation.Notification, title: "Installing nvvm-lsp", cancellable: true };
    return vscode.window.withProgress(options, async (progress, token) => {
      const abort = new AbortController();
      token.onCancellationRequested(() => abort.abort());
      try {
        return await this.environment.install({
          withPtxas,
          python: await selectedPython(),
          searchPath: process.env.PATH ?? "",
          signal: abort.signal,
          report: (message) => progress.report({ message }),
          log: (output) => this.log.info(output),
        });
      } catch (error) {
        if (!token.isCancellationRequested) showFailure(`nvvm-lsp could not be installed. ${messageOf(error)}`);
        return undefined;
      }
    });
  }
}
