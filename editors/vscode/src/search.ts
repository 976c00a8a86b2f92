// Search, as a quick pick that follows what is typed.
import * as vscode from 'vscode';
import type { Daemon } from './daemon';
import type { Found, Hit, Source } from './protocol';
import { oneLine, reason } from './text';

const HITS = 30;
const PAUSE_MS = 100;
const TITLE = 'Warmline: search by words or by meaning';

function matchOf(hit: Hit): string {
  return hit.text.split('\n')[hit.line - hit.startLine] ?? '';
}

export async function reveal(source: Source | Hit): Promise<void> {
  const uri = vscode.Uri.parse(source.uri);
  const line = 'line' in source ? source.line : source.startLine;
  if (uri.path.toLowerCase().endsWith('.ipynb')) {
    return revealInNotebook(uri, line);
  }
  const at = new vscode.Position(line, 0);
  await vscode.window.showTextDocument(uri, { selection: new vscode.Range(at, at) });
}

// `line` is a row of the notebook's JSON, in which each cell has one key called "source".
async function revealInNotebook(uri: vscode.Uri, line: number): Promise<void> {
  const rows = new TextDecoder().decode(await vscode.workspace.fs.readFile(uri)).split('\n');
  const cells = rows.slice(0, line + 1).filter((row) => /^\s*"source":/.test(row)).length;
  const notebook = await vscode.workspace.openNotebookDocument(uri);
  const cell = new vscode.NotebookRange(Math.max(0, cells - 1), Math.max(1, cells));
  const editor = await vscode.window.showNotebookDocument(notebook, { selections: [cell] });
  editor.revealRange(cell);
}

export function search(daemon: Daemon): void {
  const pick = vscode.window.createQuickPick<vscode.QuickPickItem & { source: Source }>();
  let timer: NodeJS.Timeout | undefined;
  let listed = ''; // the query whose hits are on show
  let accepted: string | undefined; // one for which Enter came before its hits

  function open(chosen?: { source: Source }): void {
    if (chosen) {
      pick.hide();
      void reveal(chosen.source);
    }
  }

  async function run(query: string): Promise<void> {
    let found: Found = { hits: [], confidence: 'strong' };
    let remark: string;
    pick.busy = true;
    try {
      found = query.trim() ? await daemon.request<Found>('search', { query, limit: HITS }) : found;
      remark = found.confidence === 'weak' ? 'these matches are weak' : '';
    } catch (error) {
      remark = oneLine(reason(error));
    }
    if (query === pick.value) {
      pick.busy = false;
      pick.title = remark ? `Warmline: ${remark}` : TITLE;
      pick.items = found.hits.map((hit) => ({
        label: oneLine(hit.symbol || hit.path),
        description: oneLine(
          `${vscode.workspace.asRelativePath(vscode.Uri.parse(hit.uri))}:${hit.line + 1}`,
        ),
        detail: oneLine(matchOf(hit)),
        alwaysShow: true,
        source: hit,
      }));
      listed = query;
      open(query === accepted ? pick.items[0] : undefined);
    }
  }

  // Otherwise labels that happen to hold the query would jump ahead of better hits.
  Object.assign(pick, { title: TITLE, sortByLabel: false });
  pick.onDidChangeValue((query) => {
    clearTimeout(timer);
    accepted = undefined;
    timer = setTimeout(() => void run(query), PAUSE_MS);
  });
  pick.onDidAccept(() => {
    accepted = pick.value;
    open(listed === accepted ? pick.selectedItems[0] : undefined);
  });
  pick.onDidHide(() => {
    accepted = undefined;
    clearTimeout(timer);
    pick.dispose();
  });
  const editor = vscode.window.activeTextEditor;
  pick.value = editor?.selection.isSingleLine ? editor.document.getText(editor.selection) : '';
  pick.show();
  void run(pick.value);
}
