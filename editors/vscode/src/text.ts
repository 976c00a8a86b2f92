// VS Code reads links in notifications, and icons in labels. Text from a file has to stay text.
import * as vscode from 'vscode';

export function plain(text: string): string {
  return text.replaceAll('](', ']\u200b(').replaceAll('$(', '$\u200b(');
}

export function oneLine(text: string, most = 200): string {
  return plain(text.replace(/\s+/g, ' ').trim().slice(0, most));
}

export function reason(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function warn(message: string): void {
  void vscode.window.showWarningMessage(`Warmline: ${plain(message)}`);
}
