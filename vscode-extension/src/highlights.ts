/** Paints matching lines on both sides, and dims stale output. */
import * as vscode from "vscode";
import { type Match, NO_MATCH } from "./listing";
import { editorsOf, type OutputView } from "./outputView";

export class Highlights implements vscode.Disposable {
  private readonly matching = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor("nvvm.matchingLineBackground"),
    overviewRulerColor: new vscode.ThemeColor("nvvm.matchingLineBackground"),
    overviewRulerLane: vscode.OverviewRulerLane.Full,
  });
  private readonly stale = vscode.window.createTextEditorDecorationType({ opacity: "0.5" });

  /** The cursor of `leader` picks the lines. With `reveal`, the other editors scroll to theirs. */
  paint(views: OutputView[], leader: vscode.TextEditor | undefined, reveal: boolean): void {
    const painted = new Map<vscode.TextEditor, number[]>();
    for (const view of views.filter(({ editors }) => editors.length > 0)) {
      const match = leader && view.isCurrent ? matchAt(view, leader) : NO_MATCH;
      for (const editor of view.editors) {
        painted.set(editor, match.output);
        const belowHeadline = new vscode.Range(1, 0, editor.document.lineCount, 0);
        editor.setDecorations(this.stale, view.isStale ? [belowHeadline] : []);
      }
      if (match.source.length > 0) for (const editor of editorsOf(view.source.uri)) painted.set(editor, match.source);
    }
    for (const editor of vscode.window.visibleTextEditors) {
      const ranges = (painted.get(editor) ?? []).map((line) => new vscode.Range(line, 0, line, 0));
      editor.setDecorations(this.matching, ranges);
      const inView = ranges.some((range) => editor.visibleRanges.some((visible) => visible.contains(range)));
      if (reveal && ranges[0] && !inView && editor.document !== leader?.document) {
        editor.revealRange(ranges[0], vscode.TextEditorRevealType.InCenterIfOutsideViewport);
      }
    }
  }

  dispose(): void {
    this.matching.dispose();
    this.stale.dispose();
  }
}

function matchAt(view: OutputView, leader: vscode.TextEditor): Match {
  const { line } = leader.selection.active;
  if (leader.document === view.source) return view.listing.matchSourceLine(line);
  return view.editors.includes(leader) ? view.listing.matchOutputLine(line) : NO_MATCH;
}
