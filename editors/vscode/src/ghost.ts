// Ghost text. The language client asks for it; this adds pausing and timing.
import * as vscode from 'vscode';

const TIMED = 50; // requests, of which the median is shown

type Provide = vscode.InlineCompletionItemProvider['provideInlineCompletionItems'];

export class Ghost {
  readonly changes = new vscode.EventEmitter<void>();
  paused = false;
  private times: number[] = [];

  get latency(): number | undefined {
    return this.times.toSorted((a, b) => a - b)[this.times.length >> 1];
  }

  toggle(): void {
    this.paused = !this.paused;
    this.changes.fire();
    void vscode.commands.executeCommand('editor.action.inlineSuggest.hide');
  }

  readonly provide = async (
    document: vscode.TextDocument,
    position: vscode.Position,
    context: vscode.InlineCompletionContext,
    token: vscode.CancellationToken,
    next: Provide,
  ): Promise<vscode.InlineCompletionItem[]> => {
    if (this.paused) {
      return [];
    }
    const start = performance.now();
    let result;
    try {
      result = await next(document, position, context, token);
    } catch {
      return []; // it was superseded, or the daemon stopped; the next key asks again
    }
    if (result && context.triggerKind === vscode.InlineCompletionTriggerKind.Automatic) {
      this.times = [...this.times.slice(1 - TIMED), performance.now() - start];
      this.changes.fire();
    }
    const items = Array.isArray(result) ? result : (result?.items ?? []);
    const selected = context.selectedCompletionInfo;
    // Beside the suggestion list, an item is shown only if it replaces the same word.
    return items.map((item) => {
      if (!selected || typeof item.insertText !== 'string') {
        return item;
      }
      const word = selected.range.with({ end: position });
      const text = document.getText(word) + item.insertText;
      return new vscode.InlineCompletionItem(text, word, item.command);
    });
  };
}
