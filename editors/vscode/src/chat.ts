// The chat view's state. The page itself only draws it.
import { randomBytes } from 'node:crypto';
import * as vscode from 'vscode';
import { type Daemon, place } from './daemon';
import type { Answer, Conversation } from './protocol';
import { reveal } from './search';
import { oneLine, reason, warn } from './text';
import type { FromView, ToView, Turn } from './view/messages';

export const VIEW = 'warmline.chat';

const newId = () => randomBytes(4).toString('hex');

export class Chat implements vscode.WebviewViewProvider {
  private view?: vscode.Webview;
  private conversation = newId();
  private turns: Turn[] = [];
  private asking?: vscode.CancellationTokenSource;

  constructor(
    private readonly daemon: Daemon,
    private readonly folder: vscode.Uri,
  ) {
    daemon.deltas.event(({ conversation, text }) => {
      const turn = this.turns.at(-1);
      if (this.asking && turn && conversation === this.conversation) {
        turn.text += text;
        this.post({ kind: 'delta', text });
      }
    });
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const roots = ['out', 'media'].map((name) => vscode.Uri.joinPath(this.folder, name));
    this.view = view.webview;
    this.view.options = { enableScripts: true, localResourceRoots: roots };
    this.view.html = page(this.view, this.folder);
    this.view.onDidReceiveMessage((message: FromView) =>
      this.receive(message).catch((error) => warn(reason(error))),
    );
    view.onDidDispose(() => (this.view = undefined));
  }

  async show(): Promise<void> {
    await vscode.commands.executeCommand(`${VIEW}.focus`);
    this.post({ kind: 'focus' });
  }

  async open(past?: Conversation): Promise<void> {
    this.stop();
    this.conversation = past?.conversation ?? newId();
    this.turns = past?.turns.map(({ message, text }) => ({ question: message, text })) ?? [];
    this.draw();
    await this.show();
  }

  async history(): Promise<void> {
    type Listed = { conversations: Conversation[] };
    const { conversations } = await this.daemon.request<Listed>('conversation/list', {});
    const pick = vscode.window.createQuickPick<vscode.QuickPickItem & { past: Conversation }>();
    pick.title = conversations.length
      ? 'Warmline: conversations'
      : 'Warmline: no conversations yet';
    pick.items = conversations.map((past) => ({
      label: oneLine(past.turns[0]?.message ?? ''),
      description: past.turns.length > 1 ? `${past.turns.length} questions` : '',
      buttons: [{ iconPath: new vscode.ThemeIcon('trash'), tooltip: 'Delete' }],
      past,
    }));
    pick.onDidTriggerItemButton(({ item }) =>
      this.daemon.request('conversation/remove', { conversation: item.past.conversation }).then(
        () => (pick.items = pick.items.filter((other) => other !== item)),
        (error) => warn(reason(error)),
      ),
    );
    pick.onDidAccept(() => {
      pick.hide();
      void this.open(pick.selectedItems[0]?.past);
    });
    pick.onDidHide(() => pick.dispose());
    pick.show();
  }

  private async receive(message: FromView): Promise<void> {
    switch (message.kind) {
      case 'ready':
        return this.draw();
      case 'ask':
        return this.ask(message.text);
      case 'stop':
        return this.stop();
      case 'copy':
        return vscode.env.clipboard.writeText(message.text);
      case 'insert':
        return insert(message.text);
      case 'open': {
        const source = this.turns[message.turn]?.answer?.sources[message.source];
        return source && reveal(source);
      }
    }
  }

  private async ask(question: string): Promise<void> {
    this.stop();
    const turn: Turn = { question, text: '' };
    const asking = (this.asking = new vscode.CancellationTokenSource());
    this.turns.push(turn);
    this.draw();
    const params = { message: question, conversation: this.conversation, ...place(codeEditor()) };
    try {
      turn.answer = await this.daemon.request<Answer>('chat', params, asking.token);
      turn.text = turn.answer.text;
    } catch (error) {
      turn.error = turn.stopped ? undefined : reason(error);
    }
    if (this.asking === asking) {
      this.asking = undefined;
      this.draw();
    }
  }

  private stop(): void {
    const turn = this.turns.at(-1);
    if (this.asking && turn) {
      turn.stopped = true;
      this.asking.cancel();
      this.asking = undefined;
      this.draw();
    }
  }

  private draw(): void {
    this.post({ kind: 'turns', turns: this.turns, busy: this.asking !== undefined });
  }

  private post(message: ToView): void {
    void this.view?.postMessage(message);
  }
}

function codeEditor(): vscode.TextEditor | undefined {
  return vscode.window.activeTextEditor ?? vscode.window.visibleTextEditors[0];
}

async function insert(text: string): Promise<void> {
  const editor = codeEditor();
  if (!editor) {
    throw new Error('Open a file to insert this into.');
  }
  // As a snippet, so that it is indented to fit; `appendText` keeps `$` from meaning anything.
  await editor.insertSnippet(new vscode.SnippetString().appendText(text));
  await vscode.window.showTextDocument(editor.document, editor.viewColumn);
}

function page(view: vscode.Webview, folder: vscode.Uri): string {
  const nonce = randomBytes(16).toString('hex');
  const link = (path: string) => view.asWebviewUri(vscode.Uri.joinPath(folder, path)).toString();
  const policy =
    `default-src 'none'; style-src ${view.cspSource}; script-src 'nonce-${nonce}'; ` +
    `base-uri 'none'; form-action 'none'`;
  return `<!DOCTYPE html>
    <html lang="en">
      <head>
        <meta charset="utf-8">
        <meta http-equiv="Content-Security-Policy" content="${policy}">
        <link rel="stylesheet" href="${link('media/chat.css')}">
      </head>
      <body>
        <main role="log" aria-label="Conversation"></main>
        <form>
          <textarea aria-label="Question" placeholder="Ask about your code" rows="2"></textarea>
          <button type="submit">Send</button>
        </form>
        <script nonce="${nonce}" src="${link('out/view.js')}"></script>
      </body>
    </html>`;
}
