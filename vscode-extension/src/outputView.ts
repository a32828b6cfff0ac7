/** The PTX or LLVM IR of one source document, kept up to date. */
import * as path from "node:path";
import * as vscode from "vscode";
import type { Connection } from "./connection";
import { Listing } from "./listing";
import { messageOf } from "./programs";
import type { Emit, Lowered } from "./protocol";
import { Refresher } from "./refresher";

export const SCHEME = "nvvm-output";
const TYPING_PAUSE_MS = 250;

export function outputUri(source: vscode.Uri, emit: Emit): vscode.Uri {
  const name = `${path.posix.basename(source.path, ".mlir")}.${emit === "ptx" ? "ptx" : "ll"}`;
  return vscode.Uri.from({ scheme: SCHEME, path: `/${name}`, query: source.toString() });
}

export class OutputView {
  readonly uri: vscode.Uri;
  readonly refresher = new Refresher(() => this.lower(), TYPING_PAUSE_MS);
  listing: Listing;
  failure?: string;
  /** The offset in the source that picks the kernel. It moves with the text around it. */
  anchor = 0;
  private lowered?: Lowered;

  constructor(
    public source: vscode.TextDocument,
    private readonly emit: Emit,
    private readonly connection: Connection,
    private readonly onChange: (view: OutputView) => void,
  ) {
    this.uri = outputUri(source.uri, emit);
    this.listing = new Listing(emit);
  }

  get editors(): vscode.TextEditor[] {
    return editorsOf(this.uri);
  }

  get isStale(): boolean {
    return this.lowered !== undefined && this.failure !== undefined;
  }

  /** Whether the listing's source lines are those of the text as it is now. */
  get isCurrent(): boolean {
    return this.failure === undefined && this.lowered?.version === this.source.version;
  }

  followEdits(changes: readonly vscode.TextDocumentContentChangeEvent[]): void {
    for (const { rangeOffset, rangeLength, text } of changes) {
      if (rangeOffset + rangeLength < this.anchor) this.anchor += text.length - rangeLength;
      else if (rangeOffset < this.anchor) this.anchor = Math.min(this.anchor, rangeOffset + text.length);
    }
    this.refresher.soon();
  }

  private async lower(): Promise<void> {
    if (this.editors.length === 0) return; // it is refreshed when it comes into view
    try {
      if (this.source.isClosed) throw new Error("the source is closed");
      const { line, character } = this.source.positionAt(this.anchor);
      const place = { uri: this.source.uri.toString(), position: { line, character } };
      this.lowered = await this.connection.execute("nvvm.lower", { ...place, emit: this.emit, resources: true });
      this.failure = undefined;
    } catch (error) {
      this.failure = messageOf(error);
    }
    this.listing = new Listing(this.emit, this.lowered, this.failure);
    this.onChange(this);
  }
}

export function editorsOf(uri: vscode.Uri): vscode.TextEditor[] {
  return vscode.window.visibleTextEditors.filter((editor) => editor.document.uri.toString() === uri.toString());
}
