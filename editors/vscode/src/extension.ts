import * as vscode from 'vscode';
import { LSPErrorCodes, ResponseError } from 'vscode-languageclient/node';
import { Chat, VIEW } from './chat';
import { Daemon } from './daemon';
import { reportFocus } from './focus';
import { Ghost } from './ghost';
import { listOrForget, remember } from './memory';
import { NextEdit } from './nextEdit';
import { previewActions, Rewriter, SCHEME } from './rewrite';
import { search } from './search';
import { StatusBar } from './status';
import { reason, warn } from './text';

let running: Daemon | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const ghost = new Ghost();
  const daemon = (running = new Daemon(context.extensionPath, {
    provideInlineCompletionItems: ghost.provide,
    provideCodeActions: previewActions,
  }));
  const bar = new StatusBar(daemon, ghost);
  const chat = new Chat(daemon, context.extensionUri);
  const rewriter = new Rewriter(daemon);
  const nextEdit = new NextEdit(daemon, ghost, rewriter);
  const commands: Record<string, (argument: unknown) => unknown> = {
    ask: () => chat.show(),
    newChat: () => chat.open(),
    history: () => chat.history(),
    search: () => search(daemon),
    rewrite: (given) => rewriter.rewrite(typeof given === 'string' ? given : undefined),
    applyRewrite: () => rewriter.apply(),
    discardRewrite: () => rewriter.discard(),
    nextEdit: () => nextEdit.advance(),
    dismissNextEdit: () => nextEdit.dismiss(),
    allEdits: () => nextEdit.previewAll(),
    remember: () => remember(daemon),
    memory: () => listOrForget(daemon),
    toggle: () => ghost.toggle(),
    dismiss: () => ghost.dismiss(),
    menu: () => bar.menu(),
    restart: () => daemon.restart(),
  };
  context.subscriptions.push(
    bar,
    nextEdit,
    daemon.output,
    daemon.growths.event(() => ghost.grow()),
    reportFocus(daemon, ghost),
    ...Object.entries(commands).map(([name, run]) => register(name, run)),
    vscode.window.registerWebviewViewProvider(VIEW, chat, {
      webviewOptions: { retainContextWhenHidden: true },
    }),
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, rewriter),
    vscode.workspace.onDidGrantWorkspaceTrust(() => daemon.restart()),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration('warmline.path')) {
        void daemon.restart();
      } else if (change.affectsConfiguration('warmline')) {
        daemon.configure();
      }
    }),
  );
  void daemon.restart();
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}

function register(name: string, run: (argument: unknown) => unknown): vscode.Disposable {
  return vscode.commands.registerCommand(`warmline.${name}`, async (argument: unknown) => {
    try {
      await run(argument);
    } catch (error) {
      const isCancelled =
        error instanceof vscode.CancellationError ||
        (error instanceof ResponseError && error.code === LSPErrorCodes.RequestCancelled);
      if (!isCancelled) {
        warn(reason(error));
      }
    }
  });
}
