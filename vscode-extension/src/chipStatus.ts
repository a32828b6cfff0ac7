/** The status bar item that shows the chip at the cursor, and the picker that overrides it for one document. */
import * as vscode from "vscode";
import { type Connection, isSource } from "./connection";
import { showFailure } from "./notices";
import { messageOf } from "./programs";
import type { ChipSource, Place } from "./protocol";
import { Refresher } from "./refresher";

const CURSOR_PAUSE_MS = 300;
const SOURCES: Record<ChipSource, { label: string; explanation: string }> = {
  override: { label: "picked", explanation: "You picked this chip for this document." },
  attribute: { label: "attribute", explanation: "A module's #nvvm.target, or a compiler's mark, names this chip." },
  comment: { label: "comment", explanation: "An nvvm-lsp comment in this file names this chip." },
  project: { label: "project", explanation: "The project's configuration names this chip." },
  editor: { label: "setting", explanation: "The setting nvvm.target names this chip." },
  inferred: {
    label: "inferred",
    explanation: "Nothing names a chip, so none is checked, and lowering takes the oldest that has every op.",
  },
};

export class ChipStatus implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem("nvvm.chip", vscode.StatusBarAlignment.Right, 101);
  private readonly refresher = new Refresher(() => this.update(), CURSOR_PAUSE_MS);
  /** Kept here too, since a restarted server has forgotten them. */
  private readonly overrides = new Map<string, string>();
  private readonly subscriptions: vscode.Disposable[];

  constructor(private readonly connection: Connection) {
    this.item.name = "NVVM Chip";
    const refresh = () => this.refresher.soon();
    this.subscriptions = [
      this.item,
      this.refresher,
      vscode.window.onDidChangeActiveTextEditor(refresh),
      vscode.window.onDidChangeTextEditorSelection(refresh),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => this.overrides.delete(uri.toString())),
      connection.onDidChangeState(refresh),
      connection.onDidAnalyse(refresh),
      connection.onDidOpen(({ uri }) => {
        const chip = this.overrides.get(uri.toString());
        if (chip) this.override(uri.toString(), chip).catch((error) => showFailure(messageOf(error)));
      }),
    ];
  }

  async pick(editor: vscode.TextEditor): Promise<void> {
    const report = await this.connection.execute("nvvm.target", cursorOf(editor));
    const known = await this.connection.execute("nvvm.chips", cursorOf(editor));
    const automatic = { label: "Automatic", description: "from the file, the project or the settings", chip: null };
    const chips = known.toReversed().map(({ name, fits }) => ({
      label: name,
      description: [name === report.target && "current", !fits && "lacks an op of this code"].filter(Boolean).join(", "),
      chip: name,
    }));
    const choice = await vscode.window.showQuickPick([automatic, ...chips], { placeHolder: "Chip for this document" });
    if (choice) await this.override(editor.document.uri.toString(), choice.chip);
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private async override(uri: string, target: string | null): Promise<void> {
    await this.connection.execute("nvvm.overrideTarget", { uri, target });
    if (target) this.overrides.set(uri, target);
    else this.overrides.delete(uri);
  }

  private async update(): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    if (!editor || !isSource(editor.document)) return this.item.hide();
    const { state } = this.connection;
    if (state === "starting") return this.show("$(loading~spin) nvvm-lsp", "The server is starting.", "nvvm.showLog");
    if (state === "stopped") {
      return this.show("$(warning) nvvm-lsp", "The server is not running. Click to start it.", "nvvm.restartServer");
    }
    try {
      const { target, source } = await this.connection.execute("nvvm.target", cursorOf(editor));
      const { label, explanation } = SOURCES[source];
      const text = target ? `${target} (${label})` : "no chip fits";
      this.show(`$(chip) ${text}`, `${explanation} Click to choose another.`, "nvvm.chooseChip");
    } catch (error) {
      this.show("$(warning) nvvm-lsp", messageOf(error), "nvvm.showLog");
    }
  }

  private show(text: string, tooltip: string, command: string): void {
    Object.assign(this.item, { text, tooltip, command });
    this.item.show();
  }
}

function cursorOf({ document, selection }: vscode.TextEditor): Place {
  const { line, character } = selection.active;
  return { uri: document.uri.toString(), position: { line, character } };
}
