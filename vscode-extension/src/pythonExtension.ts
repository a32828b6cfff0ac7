/** The environment that is selected in Microsoft's Python extension, where that is installed. */
import * as vscode from "vscode";

/** The part of its API that we use. */
interface Environments {
  getActiveEnvironmentPath(resource?: vscode.Uri): { path: string };
  resolveEnvironment(environment: { path: string }): Promise<{ executable: { uri?: vscode.Uri } } | undefined>;
  onDidChangeActiveEnvironmentPath: vscode.Event<unknown>;
}

/** None in an untrusted workspace, whose settings or `.venv` could make the selection. */
async function environments(): Promise<Environments | undefined> {
  if (!vscode.workspace.isTrusted) return undefined;
  const extension = vscode.extensions.getExtension<{ environments?: Environments }>("ms-python.python");
  try {
    return (await extension?.activate())?.environments;
  } catch {
    return undefined; // VS Code reports that extension's failure, and the server may well be elsewhere
  }
}

export async function selectedPython(): Promise<string | undefined> {
  const api = await environments();
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri;
  return (await api?.resolveEnvironment(api.getActiveEnvironmentPath(folder)))?.executable.uri?.fsPath;
}

export async function onPythonSelected(listener: () => void, subscriptions: vscode.Disposable[]): Promise<void> {
  (await environments())?.onDidChangeActiveEnvironmentPath(listener, undefined, subscriptions);
}
