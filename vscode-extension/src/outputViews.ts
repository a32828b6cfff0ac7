/** Opens output views as read-only documents, and passes the editor's events on to them. */
import * as vscode from "vscode";
import type { Connection } from "./connection";
import { Highlights } from "./highlights";
import { editorsOf, outputUri, OutputView, SCHEME } from "./outputView";
import type { Emit } from "./protocol";

export class OutputViews implements vscode.Disposable {
  private readonly views = new Map<string, OutputView>();
  private readonly highlights = new Highlights();
  private readonly textChanged = new vscode.EventEmitter<vscode.Uri>();
  private readonly badgeChanged = new vscode.EventEmitter<vscode.Uri>();
  private readonly subscriptions: vscode.Disposable[];

  constructor(private readonly connection: Connection) {
    const { window, workspace } = vscode;
    this.subscriptions = [
      this.highlights,
      workspace.registerTextDocumentContentProvider(SCHEME, {
        onDidChange: this.textChanged.event,
        provideTextDocumentContent: async (uri) => (this.viewAt(uri) ?? (await this.reopen(uri))).listing.text,
      }),
      window.registerFileDecorationProvider({
        onDidChangeFileDecorations: this.badgeChanged.event,
        provideFileDecoration: (uri) => {
          const view = this.viewAt(uri);
          const colour = new vscode.ThemeColor("list.warningForeground");
          return view?.isStale ? new vscode.FileDecoration("!", `Stale: ${view.failure}`, colour) : undefined;
        },
      }),
      workspace.onDidChangeTextDocument((event) => this.edited(event)),
      workspace.onDidCloseTextDocument(({ uri }) => this.closed(uri)),
      window.onDidChangeTextEditorSelection(({ textEditor }) => this.paint(textEditor === window.activeTextEditor)),
      window.onDidChangeActiveTextEditor(() => this.paint(false)),
      window.onDidChangeVisibleTextEditors(() => this.views.forEach((view) => view.refresher.soon())),
      connection.onDidOpen((document) => this.viewsOf(document.uri).forEach((view) => (view.source = document))),
      connection.onDidAnalyse((uri) => this.viewsOf(uri).forEach((view) => view.refresher.soon())),
      connection.onShowRequested(({ uri, emit, position }) => {
        const at = new vscode.Position(position?.line ?? 0, position?.character ?? 0);
        void workspace.openTextDocument(vscode.Uri.parse(uri)).then((source) => this.show(source, emit, at));
      }),
    ];
  }

  /** Shows the kernel around the position, or all device code if there is none. */
  async show(source: vscode.TextDocument, emit: Emit, position: vscode.Position): Promise<void> {
    const view = this.viewAt(outputUri(source.uri, emit)) ?? this.create(source, emit);
    view.anchor = source.offsetAt(position);
    const sourceColumn = editorsOf(source.uri)[0]?.viewColumn;
    const viewColumn = view.editors[0]?.viewColumn ?? (sourceColumn ? sourceColumn + 1 : vscode.ViewColumn.Beside);
    await vscode.window.showTextDocument(view.uri, { viewColumn, preserveFocus: true, preview: false });
    await view.refresher.now();
  }

  dispose(): void {
    this.views.forEach((view) => view.refresher.dispose());
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private create(source: vscode.TextDocument, emit: Emit): OutputView {
    const view = new OutputView(source, emit, this.connection, ({ uri }) => {
      this.textChanged.fire(uri);
      this.badgeChanged.fire(uri);
      this.paint(false);
    });
    this.views.set(view.uri.toString(), view);
    return view;
  }

  /** For a tab that VS Code brings back, as "Go Back" does. */
  private async reopen(uri: vscode.Uri): Promise<OutputView> {
    const source = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri.query));
    return this.create(source, uri.path.endsWith(".ptx") ? "ptx" : "llvm");
  }

  private edited({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    if (contentChanges.length === 0) return;
    this.viewsOf(document.uri).forEach((view) => view.followEdits(contentChanges));
    if (this.viewAt(document.uri)) this.paint(true);
  }

  private closed(uri: vscode.Uri): void {
    // A change of language closes a document too, but leaves its editor.
    if (editorsOf(uri).length > 0) return;
    this.viewAt(uri)?.refresher.dispose();
    this.views.delete(uri.toString());
  }

  private paint(reveal: boolean): void {
    this.highlights.paint([...this.views.values()], vscode.window.activeTextEditor, reveal);
  }

  private viewAt(uri: vscode.Uri): OutputView | undefined {
    return this.views.get(uri.toString());
  }

  private viewsOf(source: vscode.Uri): OutputView[] {
    return [...this.views.values()].filter((view) => view.source.uri.toString() === source.toString());
  }
}
