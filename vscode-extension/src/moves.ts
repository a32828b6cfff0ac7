/** Tells when a source gets another URI: an untitled buffer is saved, or a file is renamed. */
import * as vscode from "vscode";

export interface Move {
  from: vscode.Uri;
  to: vscode.Uri;
}

export class Moves implements vscode.Disposable {
  private readonly moved = new vscode.EventEmitter<Move>();
  /** The untitled buffer whose text a file has just been given, by that file's URI. */
  private readonly donors = new Map<string, vscode.Uri>();
  private readonly subscriptions: vscode.Disposable[];

  /** For a saved buffer it fires while that is still open. */
  readonly onDidMove = this.moved.event;

  constructor() {
    const { workspace } = vscode;
    this.subscriptions = [
      this.moved,
      workspace.onDidOpenTextDocument((document) => this.noteDonor(document)),
      workspace.onDidChangeTextDocument(({ document }) => this.noteDonor(document)),
      workspace.onDidCloseTextDocument(({ uri }) => this.donors.delete(uri.toString())),
      workspace.onDidSaveTextDocument((document) => this.saved(document)),
      workspace.onDidRenameFiles(({ files }) => files.forEach(({ oldUri, newUri }) => this.moved.fire({ from: oldUri, to: newUri }))),
    ];
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  /** VS Code has no event for this. It copies the text into the file's document, and may format that before saving. */
  private noteDonor(file: vscode.TextDocument): void {
    const isDonor = (other: vscode.TextDocument) =>
      other.isUntitled && other.languageId === "mlir" && other.lineCount === file.lineCount && linesOf(other) === linesOf(file);
    const isShown = vscode.window.visibleTextEditors.some(({ document }) => document === file);
    const donor = file.isUntitled || isShown ? undefined : vscode.workspace.textDocuments.find(isDonor);
    if (donor) this.donors.set(file.uri.toString(), donor.uri);
  }

  private saved({ uri }: vscode.TextDocument): void {
    const from = this.donors.get(uri.toString());
    this.donors.delete(uri.toString());
    if (from) this.moved.fire({ from, to: uri });
  }
}

function linesOf(document: vscode.TextDocument): string {
  return document.getText().replaceAll("\r", "");
}
