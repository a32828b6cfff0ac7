/** A text for each open tab that outlasts a reload of the window. */
import * as vscode from "vscode";

export class TabMemory {
  private readonly values: Map<string, string>;

  constructor(
    private readonly state: vscode.Memento,
    private readonly key: string,
  ) {
    const stored = Object.entries(state.get<Record<string, string>>(key, {}));
    this.values = new Map(stored.filter(([uri]) => tabsOf(vscode.Uri.parse(uri)).length > 0));
  }

  get(uri: vscode.Uri): string | undefined {
    return this.values.get(uri.toString());
  }

  set(uri: vscode.Uri, value: string | undefined): void {
    if (value === this.get(uri)) return;
    if (value === undefined) this.values.delete(uri.toString());
    else this.values.set(uri.toString(), value);
    void this.state.update(this.key, Object.fromEntries(this.values));
  }
}

export function tabsOf(uri: vscode.Uri): vscode.Tab[] {
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
  return tabs.filter(({ input }) => input instanceof vscode.TabInputText && input.uri.toString() === uri.toString());
}
