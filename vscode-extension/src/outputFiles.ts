/** Serves output as read-only files. VS Code brings those back after a reload, which it does not for other documents. */
import * as vscode from "vscode";

export class OutputFiles implements vscode.FileSystemProvider {
  private readonly changed = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  /** VS Code reads a file again only if this has gone up. */
  private modified = Date.now();

  readonly onDidChangeFile = this.changed.event;

  constructor(private readonly textOf: (uri: vscode.Uri) => Promise<string>) {}

  announceChange(uri: vscode.Uri): void {
    this.modified = Math.max(Date.now(), this.modified + 1);
    this.changed.fire([{ type: vscode.FileChangeType.Changed, uri }]);
  }

  async readFile(uri: vscode.Uri): Promise<Uint8Array> {
    return Buffer.from(await this.textOf(uri));
  }

  async stat(uri: vscode.Uri): Promise<vscode.FileStat> {
    if (uri.path === "/") return { type: vscode.FileType.Directory, ctime: 0, mtime: 0, size: 0 };
    const mtime = this.modified;
    return { type: vscode.FileType.File, ctime: 0, mtime, size: (await this.readFile(uri)).length };
  }

  readDirectory = (): [] => [];
  watch = (): vscode.Disposable => vscode.Disposable.from();
  writeFile = refuse;
  createDirectory = refuse;
  delete = refuse;
  rename = refuse;
}

function refuse(uri: vscode.Uri): never {
  throw vscode.FileSystemError.NoPermissions(uri);
}
