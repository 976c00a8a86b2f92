// Search, as a quick pick that follows what is typed.
import * as vscode from 'vscode';
import type { Daemon } from './daemon';
import type { Found, Source } from './protocol';
import { oneLine, reason } from './text';

const HITS = 30;
const PAUSE_MS = 100;
const TITLE = 'Warmline: search by words or by meaning';

export async function reveal(source: Source): Promise<void> {
  const at = new vscode.Position(source.startLine, 0);
  const options = { selection: new vscode.Range(at, at) };
  await vscode.window.showTextDocument(vscode.Uri.parse(source.uri), options);
}

export function search(daemon: Daemon): void {
  const pick = vscode.window.createQuickPick<vscode.QuickPickItem & { source: Source }>();
  let timer: NodeJS.Timeout | undefined;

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
          `${vscode.workspace.asRelativePath(vscode.Uri.parse(hit.uri))}:${hit.startLine + 1}`,
        ),
        detail: oneLine(hit.text),
        alwaysShow: true,
        source: hit,
      }));
    }
  }

  // Otherwise labels that happen to hold the query would jump ahead of better hits.
  Object.assign(pick, { title: TITLE, sortByLabel: false });
  pick.onDidChangeValue((query) => {
    clearTimeout(timer);
    timer = setTimeout(() => void run(query), PAUSE_MS);
  });
  pick.onDidAccept(() => {
    const [chosen] = pick.selectedItems;
    if (chosen) {
      pick.hide();
      void reveal(chosen.source);
    }
  });
  pick.onDidHide(() => {
    clearTimeout(timer);
    pick.dispose();
  });
  const editor = vscode.window.activeTextEditor;
  pick.value = editor?.selection.isSingleLine ? editor.document.getText(editor.selection) : '';
  pick.show();
  void run(pick.value);
}
