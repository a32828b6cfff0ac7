/** The status bar item that shows the chip at the cursor, and the picker that overrides it for one document. */
import * as vscode from "vscode";
import { type Connection, isSource } from "./connection";
import type { Moves } from "./moves";
import { showFailure } from "./notices";
import { messageOf } from "./programs";
import type { ChipSource, Place } from "./protocol";
import { Refresher } from "./refresher";
import { TabMemory, tabsOf } from "./tabMemory";

const CURSOR_PAUSE_MS = 300;
const MOVE_NOTICE_MS = 1000; // a renamed file may be closed before its new name is announced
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
  private readonly overrides: TabMemory;
  private readonly subscriptions: vscode.Disposable[];

  constructor(
    private readonly connection: Connection,
    moves: Moves,
    state: vscode.Memento,
  ) {
    this.overrides = new TabMemory(state, "chips");
    this.item.name = "NVVM Chip";
    const refresh = () => this.refresher.soon();
    this.subscriptions = [
      this.item,
      this.refresher,
      vscode.window.onDidChangeActiveTextEditor(refresh),
      vscode.window.onDidChangeTextEditorSelection(refresh),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => this.closed(uri)),
      moves.onDidMove(({ from, to }) => {
        this.overrides.set(to, this.overrides.get(from));
        if (vscode.workspace.textDocuments.some((one) => one.uri.toString() === to.toString() && isSource(one))) this.resend(to);
      }),
      connection.onDidChangeState(refresh),
      connection.onDidAnalyse(refresh),
      connection.onDidOpen(({ uri }) => this.resend(uri)),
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
    if (choice) await this.override(editor.document.uri, choice.chip);
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private async override(uri: vscode.Uri, target: string | null): Promise<void> {
    await this.connection.execute("nvvm.overrideTarget", { uri: uri.toString(), target });
    this.overrides.set(uri, target ?? undefined);
  }

  private resend(uri: vscode.Uri): void {
    const chip = this.overrides.get(uri);
    if (chip) this.override(uri, chip).catch((error) => showFailure(messageOf(error)));
  }

  private closed(uri: vscode.Uri): void {
    // A change of language closes a document too, but leaves its tab.
    setTimeout(() => tabsOf(uri).length === 0 && this.overrides.set(uri, undefined), MOVE_NOTICE_MS);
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
