// Inline edit: rewrites the selection, and shows the diff before anything changes.
import * as vscode from 'vscode';
import type * as lsp from 'vscode-languageclient/node';
import { type Daemon, fromRange, isServed, place, toRange } from './daemon';

export const SCHEME = 'warmline-edit';
const STALE = 'The code has changed since, so the rewrite is not applied.';

interface Change {
  document: vscode.TextDocument;
  version: number;
  edits: vscode.TextEdit[];
  preview: vscode.Uri;
  text: string;
}

export class Rewriter implements vscode.TextDocumentContentProvider {
  private changes: Change[] = [];
  private count = 0;

  constructor(private readonly daemon: Daemon) {}

  provideTextDocumentContent(uri: vscode.Uri): string {
    return this.changes.find((change) => change.preview.toString() === uri.toString())?.text ?? '';
  }

  async rewrite(given?: string): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    if (!editor || !isServed(editor.document)) {
      throw new Error('Select some code first.');
    }
    const { selection, document } = editor;
    const range = selection.isEmpty ? document.lineAt(selection.active).range : selection;
    const params = { ...place(editor), range: toRange(range) };
    const instruction =
      given ??
      (await vscode.window.showInputBox({
        title: 'Warmline: edit',
        prompt: 'What should change?',
      }));
    if (!instruction) {
      return;
    }
    const edit = await vscode.window.withProgress(
      { location: vscode.ProgressLocation.Notification, title: 'Rewriting', cancellable: true },
      (_, token) =>
        this.daemon.request<lsp.WorkspaceEdit>('edit', { ...params, instruction }, token),
    );
    await this.preview(edit);
  }

  async preview(edit: lsp.WorkspaceEdit): Promise<void> {
    await this.discard();
    const files = Object.entries(edit.changes ?? {});
    const changes = await Promise.all(files.map(([uri, edits]) => this.change(uri, edits)));
    for (const { textDocument } of (edit.documentChanges ?? []) as lsp.TextDocumentEdit[]) {
      const now = changes[files.findIndex(([uri]) => uri === textDocument.uri)];
      if (textDocument.version !== null && textDocument.version !== now?.version) {
        throw new Error(STALE);
      }
    }
    this.changes = changes.filter((change) => change.text !== change.document.getText());
    await this.show();
  }

  async apply(): Promise<void> {
    const { changes } = this;
    const isCurrent = changes.every((change) => change.document.version === change.version);
    const edit = new vscode.WorkspaceEdit();
    changes.forEach((change) => edit.set(change.document.uri, change.edits));
    if (!isCurrent || !(await vscode.workspace.applyEdit(edit))) {
      throw new Error(STALE);
    }
    await this.discard();
  }

  async discard(): Promise<void> {
    this.changes = [];
    await vscode.commands.executeCommand('setContext', 'warmline.previewing', false);
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
    await vscode.window.tabGroups.close(
      tabs.filter(
        ({ input }) => input instanceof vscode.TabInputTextDiff && input.modified.scheme === SCHEME,
      ),
    );
  }

  private async change(uri: string, given: lsp.TextEdit[]): Promise<Change> {
    const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
    const edits = given
      .map(({ range, newText }) => vscode.TextEdit.replace(fromRange(range), newText))
      .sort((a, b) => b.range.start.compareTo(a.range.start));
    let text = document.getText();
    for (const { range, newText } of edits) {
      const [start, end] = [document.offsetAt(range.start), document.offsetAt(range.end)];
      text = text.slice(0, start) + newText + text.slice(end);
    }
    const preview = document.uri.with({ scheme: SCHEME, query: String(++this.count) });
    return { document, version: document.version, edits, preview, text };
  }

  private async show(): Promise<void> {
    if (!this.changes.length) {
      void vscode.window.showInformationMessage('The model changed nothing.');
      return;
    }
    await vscode.commands.executeCommand('setContext', 'warmline.previewing', true);
    const key = process.platform === 'darwin' ? 'Cmd' : 'Ctrl';
    for (const { document, preview } of this.changes.toReversed()) {
      const title = `${document.uri.path.split('/').pop()} (${key}+Enter applies)`;
      const options = { preview: false };
      await vscode.commands.executeCommand('vscode.diff', document.uri, preview, title, options);
    }
  }
}

/** The daemon's code actions would apply at once; these go through the diff. */
export const previewActions: lsp.Middleware['provideCodeActions'] = async (...call) => {
  const [document, range, context, token, next] = call;
  if (range.isEmpty) {
    return [];
  }
  const actions = await Promise.resolve(next(document, range, context, token)).catch(() => []);
  return (actions ?? []).map((given) => {
    const { title, data } = given as unknown as { title: string; data: { instruction: string } };
    const action = new vscode.CodeAction(title, vscode.CodeActionKind.RefactorRewrite);
    action.command = { title, command: 'warmline.rewrite', arguments: [data.instruction] };
    return action;
  });
};
