// Notes and rules. They belong to the folder of the file being edited.
import * as vscode from 'vscode';
import type { Daemon } from './daemon';
import type { Remembered } from './protocol';
import { oneLine } from './text';

const KINDS = [
  { label: 'Note', detail: 'Recalled when it bears on a question.', fields: { kind: 'note' } },
  { label: 'Rule', detail: 'Leads every prompt in this project.', fields: { kind: 'rule' } },
  {
    label: 'Rule everywhere',
    detail: 'Leads every prompt in every project.',
    fields: { kind: 'rule', everywhere: true },
  },
];

async function root(): Promise<string | undefined> {
  if (!vscode.workspace.isTrusted) {
    return undefined;
  }
  const file = vscode.window.activeTextEditor?.document.uri;
  let folder = file && vscode.workspace.getWorkspaceFolder(file);
  if (!folder && (vscode.workspace.workspaceFolders?.length ?? 0) > 1) {
    folder = await vscode.window.showWorkspaceFolderPick();
    if (!folder) {
      throw new vscode.CancellationError();
    }
  }
  return folder?.uri.toString();
}

export async function remember(daemon: Daemon): Promise<void> {
  const text = await vscode.window.showInputBox({
    title: 'Warmline: remember',
    ignoreFocusOut: true,
  });
  const kind = text && (await vscode.window.showQuickPick(KINDS, { title: 'Remember it as' }));
  if (kind) {
    await daemon.request('memory/add', { text, ...kind.fields, root: await root() });
    vscode.window.setStatusBarMessage('Warmline: remembered.', 3000);
  }
}

export async function listOrForget(daemon: Daemon): Promise<void> {
  const where = { root: await root() };
  const { items } = await daemon.request<{ items: Remembered[] }>('memory/list', where);
  if (!items.length) {
    void vscode.window.showInformationMessage('Warmline remembers nothing here.');
    return;
  }
  const choices = items.map(({ id, kind, text, everywhere, stale, byAgent }) => ({
    id,
    label: oneLine(text),
    description: [kind, everywhere && 'everywhere', byAgent && 'by an agent', stale && 'stale']
      .filter(Boolean)
      .join(', '),
  }));
  const title = 'Warmline: notes and rules. Tick those to forget.';
  const chosen = await vscode.window.showQuickPick(choices, { title, canPickMany: true });
  for (const { id } of chosen ?? []) {
    await daemon.request('memory/remove', { id, ...where });
  }
}
