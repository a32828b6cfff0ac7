/**
 * Opens the list for a word that was typed while an earlier request was under way. VS Code asks nothing during that
 * time, and if the answer is empty, as it is after most spaces, it never asks for the word.
 */
import * as vscode from "vscode";

const PAUSE_MS = 100; // VS Code asks by itself sooner than this, if it does at all

export class MissedSuggestions implements vscode.Disposable {
  /** Where the last request was, if its answer was empty. */
  private emptyAt?: { document: vscode.TextDocument; position: vscode.Position };
  private requests = 0;
  private timer?: NodeJS.Timeout;
  private readonly subscription = vscode.workspace.onDidChangeTextDocument(() => this.checkSoon());

  async watch<Answer extends vscode.CompletionItem[] | vscode.CompletionList | null | undefined>(
    document: vscode.TextDocument,
    position: vscode.Position,
    ask: () => Answer | Thenable<Answer>,
  ): Promise<Answer> {
    const request = ++this.requests;
    this.emptyAt = undefined;
    const answer = await ask();
    const items = Array.isArray(answer) ? answer : answer?.items;
    if (request === this.requests && !items?.length) this.emptyAt = { document, position };
    this.checkSoon();
    return answer;
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.subscription.dispose();
  }

  private checkSoon(): void {
    clearTimeout(this.timer);
    if (this.emptyAt) this.timer = setTimeout(() => this.check(), PAUSE_MS);
  }

  private check(): void {
    const editor = vscode.window.activeTextEditor;
    if (!editor || editor.document !== this.emptyAt?.document) return;
    const [{ document, position }, cursor] = [this.emptyAt, editor.selection.active];
    if (cursor.isEqual(position)) return;
    this.emptyAt = undefined;
    const before = document.lineAt(cursor).text.slice(0, cursor.character);
    const isInWord = /[A-Za-z][\w.$]*$/.test(before) && !before.includes("//");
    if (cursor.line === position.line && cursor.isAfter(position) && isInWord && suggestsWhileTyping(document)) {
      void vscode.commands.executeCommand("editor.action.triggerSuggest", { auto: true });
    }
  }
}

function suggestsWhileTyping(document: vscode.TextDocument): boolean {
  const setting = vscode.workspace.getConfiguration("editor", document).get<boolean | string | { other?: boolean | string }>("quickSuggestions");
  const inCode = typeof setting === "object" ? setting.other : setting;
  return inCode !== false && inCode !== "off";
}
