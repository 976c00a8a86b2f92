// The next edit: asks for it after each change, goes to it, and takes it.
import * as vscode from 'vscode';
import { type Daemon, fromRange, isServed, place } from './daemon';
import type { Ghost } from './ghost';
import { ProposalView } from './proposalView';
import type { Proposal } from './protocol';
import type { Rewriter } from './rewrite';

const PAUSE_MS = 450; // Any sooner after a key, the word may not be finished.

export class NextEdit implements vscode.Disposable {
  private readonly view = new ProposalView();
  private readonly listening: vscode.Disposable;
  private proposal?: Proposal;
  private timer?: NodeJS.Timeout;
  private asked = 0; // counts requests and changes, so that a late answer is known
  private landed?: vscode.Position; // where the last Tab left the cursor

  constructor(
    private readonly daemon: Daemon,
    private readonly ghost: Ghost,
    private readonly rewriter: Rewriter,
  ) {
    const draw = () => this.draw();
    this.listening = vscode.Disposable.from(
      vscode.workspace.onDidChangeTextDocument((event) => this.changed(event)),
      vscode.window.onDidChangeActiveTextEditor(draw),
      vscode.window.onDidChangeTextEditorSelection(draw),
      vscode.window.onDidChangeTextEditorVisibleRanges(draw),
      ghost.changes.event(() => ghost.paused && this.clear()),
    );
  }

  dispose(): void {
    this.clear();
    this.listening.dispose();
    this.view.dispose();
  }

  dismiss(): void {
    this.daemon.notify('warmline/didDismissEdit', {});
    this.clear();
  }

  /** Takes the proposal if it is in sight, and else goes to it. */
  async advance(): Promise<void> {
    const { proposal } = this;
    const active = vscode.window.activeTextEditor;
    const document = proposal && (await unchanged(proposal));
    if (!proposal || !document || !active) {
      return this.ask();
    }
    const range = fromRange(proposal.range);
    if (!this.view.isInSight(proposal, active)) {
      this.landed = range.start;
      this.ghost.skip(document, document.version);
      const selection = new vscode.Range(range.start, range.start);
      const editor = await vscode.window.showTextDocument(document, { selection, preview: false });
      editor.revealRange(range, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
    } else if (proposal === this.proposal) {
      this.clear();
      this.ghost.skip(document, document.version + 1);
      const fromEnd = document.getText().length - document.offsetAt(range.end);
      if (await active.edit((edit) => edit.replace(range, proposal.newText))) {
        this.landed = document.positionAt(document.getText().length - fromEnd);
        active.selection = new vscode.Selection(this.landed, this.landed);
        await this.ask();
      }
    }
  }

  async previewAll(): Promise<void> {
    const changes: Record<string, Proposal[]> = {};
    for (const proposal of await this.request(true)) {
      if (await unchanged(proposal)) {
        (changes[proposal.textDocument.uri] ??= []).push(proposal);
      }
    }
    if (!Object.keys(changes).length) {
      throw new Error('No edit follows from your last ones.');
    }
    this.clear();
    await this.rewriter.preview({ changes });
  }

  private changed({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    if (contentChanges.length && isServed(document)) {
      this.clear();
      this.landed = undefined;
      this.timer = setTimeout(() => void this.ask(), PAUSE_MS);
    }
  }

  private async request(all: boolean): Promise<Proposal[]> {
    const editor = vscode.window.activeTextEditor;
    if (!editor || !isServed(editor.document)) {
      return [];
    }
    const params = { ...place(editor), all };
    return (await this.daemon.request<{ edits: Proposal[] }>('nextEdit', params)).edits;
  }

  private async ask(): Promise<void> {
    this.clear();
    const { asked } = this;
    const [best] = this.ghost.paused ? [] : await this.request(false).catch(() => []);
    if (asked === this.asked) {
      this.proposal = best;
      this.draw();
    }
  }

  private clear(): void {
    clearTimeout(this.timer);
    this.asked++;
    if (this.proposal) {
      this.proposal = undefined;
      this.draw();
    }
  }

  private draw(): void {
    const editor = vscode.window.activeTextEditor;
    const cursor = editor?.selection.active;
    const isIndenting =
      !!cursor &&
      cursor.character <= editor.document.lineAt(cursor).firstNonWhitespaceCharacterIndex &&
      !this.landed?.isEqual(cursor);
    this.view.draw(this.proposal, editor, !isIndenting);
  }
}

/** The proposal's document, unless that has changed since it was made. */
async function unchanged(proposal: Proposal): Promise<vscode.TextDocument | undefined> {
  const { uri, version } = proposal.textDocument;
  const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
  const text = document.getText(fromRange(proposal.range)).replaceAll('\r\n', '\n');
  const isSame = version === null ? !document.isDirty : version === document.version;
  return isSame && text === proposal.oldText ? document : undefined;
}
