// The stored conversations: opening one, and deleting some.
import * as vscode from 'vscode';
import type { Chat } from './chat';
import type { Daemon } from './daemon';
import type { Conversation } from './protocol';
import { oneLine, reason, warn } from './text';

const AGES = [7, 30, 90, 365]; // days
const DAY_SECONDS = 86_400;

export async function history(daemon: Daemon, chat: Chat): Promise<void> {
  const all = await listed(daemon);
  const pick = vscode.window.createQuickPick<vscode.QuickPickItem & { past: Conversation }>();
  const attempt = (work: Promise<void>) => {
    pick.hide();
    work.catch((error) => warn(reason(error)));
  };
  pick.title = `Warmline: ${all.length ? amount(all) : 'no conversations yet'}`;
  pick.buttons = [
    { iconPath: new vscode.ThemeIcon('clear-all'), tooltip: 'Delete Old Conversations' },
  ];
  pick.items = all.map((past) => ({
    label: title(past),
    description: `${new Date(past.updated * 1000).toLocaleDateString()}, ${counted(past.turns.length, 'question')}`,
    buttons: [{ iconPath: new vscode.ThemeIcon('trash'), tooltip: 'Delete' }],
    past,
  }));
  pick.onDidTriggerButton(() => attempt(prune(daemon, chat)));
  pick.onDidTriggerItemButton(({ item }) => attempt(remove(daemon, chat, item.past)));
  pick.onDidAccept(() => {
    const [chosen] = pick.selectedItems;
    return chosen && attempt(chat.open(chosen.past));
  });
  pick.onDidHide(() => pick.dispose());
  pick.show();
}

export async function prune(daemon: Daemon, chat: Chat): Promise<void> {
  const all = await listed(daemon);
  const choices = AGES.map((days) => {
    const before = Date.now() / 1000 - days * DAY_SECONDS;
    const old = all.filter((past) => past.updated < before);
    return { label: `Not used for ${days} days`, description: amount(old), before, old };
  });
  const chosen = await vscode.window.showQuickPick(choices, {
    title: 'Warmline: delete old conversations',
  });
  if (chosen?.old.length && (await agrees(amount(chosen.old)))) {
    await daemon.request('conversation/prune', { before: chosen.before });
    chat.forget(chosen.old.map((past) => past.conversation));
  }
}

async function remove(daemon: Daemon, chat: Chat, past: Conversation): Promise<void> {
  const { conversation } = past;
  if (await agrees(`"${title(past)}"`)) {
    chat.forget([conversation]);
    await daemon.request('conversation/remove', { conversation });
  }
}

async function listed(daemon: Daemon): Promise<Conversation[]> {
  return (await daemon.request<{ conversations: Conversation[] }>('conversation/list', {}))
    .conversations;
}

async function agrees(what: string): Promise<boolean> {
  const options = { modal: true, detail: 'This cannot be undone.' };
  return !!(await vscode.window.showWarningMessage(`Delete ${what}?`, options, 'Delete'));
}

function title(past: Conversation): string {
  return oneLine(past.turns[0]?.message ?? '');
}

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

function amount(some: Conversation[]): string {
  const kilobytes = Math.ceil(some.reduce((sum, past) => sum + past.bytes, 0) / 1000);
  return `${counted(some.length, 'conversation')} (${kilobytes.toLocaleString()} kB)`;
}
