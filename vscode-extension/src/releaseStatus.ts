/** The status bar item that shows which MLIR release the document is read as. */
import * as vscode from "vscode";
import { type Connection, isSource } from "./connection";
import type { ReleaseSource } from "./protocol";
import { Refresher } from "./refresher";

const PAUSE_MS = 300;
const SOURCES: Record<ReleaseSource, { suffix: string; explanation: string }> = {
  default: { suffix: "", explanation: "Nothing sets a release, and no spelling calls for a later one." },
  detected: { suffix: " (detected)", explanation: "Nothing sets a release, and this file has the spellings of this one." },
  set: { suffix: " (set)", explanation: "A comment, the project or the setting nvvm.mlirVersion sets this release." },
  newer: { suffix: " (newer)", explanation: "The release is set to newer, so what this one lacks is only a warning." },
};

export class ReleaseStatus implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem("nvvm.release", vscode.StatusBarAlignment.Right, 102);
  private readonly refresher = new Refresher(() => this.update(), PAUSE_MS);
  private readonly subscriptions: vscode.Disposable[];

  constructor(private readonly connection: Connection) {
    this.item.name = "MLIR Release";
    this.item.command = { title: "Settings", command: "workbench.action.openSettings", arguments: ["nvvm.mlirVersion"] };
    const refresh = () => this.refresher.soon();
    this.subscriptions = [
      this.item,
      this.refresher,
      vscode.window.onDidChangeActiveTextEditor(refresh),
      connection.onDidChangeState(refresh),
      connection.onDidAnalyse(refresh),
    ];
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private async update(): Promise<void> {
    const document = vscode.window.activeTextEditor?.document;
    if (!document || !isSource(document) || this.connection.state !== "running") return this.item.hide();
    try {
      const { release, source } = await this.connection.execute("nvvm.release", { uri: document.uri.toString() });
      this.item.text = `MLIR ${release}${SOURCES[source].suffix}`;
      this.item.tooltip = SOURCES[source].explanation;
      this.item.show();
    } catch {
      this.item.hide(); // the chip's item shows a failure of the server, and an older server lacks this command
    }
  }
}
