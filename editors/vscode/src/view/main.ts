// The chat page: Enter sends, Shift+Enter starts a line, and Escape stops the answer.
import type { FromView, ToView, Turn } from './messages';
import { element, renderTurn } from './render';

const WELCOME =
  'Ask about the code at the cursor, or the selection. Write @file or @symbol to include it.';
const NEAR_END = 40; // pixels, within which the page follows the answer

const host = acquireVsCodeApi();
const send = (message: FromView) => host.postMessage(message);
const log = document.querySelector('main')!;
const input = document.querySelector('textarea')!;
const submit = document.querySelector('button')!;

let turns: Turn[] = [];
let busy = false;

function following(change: () => void): void {
  const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < NEAR_END;
  change();
  if (isAtEnd) {
    log.scrollTop = log.scrollHeight;
  }
}

function draw(number: number): HTMLElement {
  return renderTurn(turns[number]!, number, busy && number === turns.length - 1, send);
}

function ask(): void {
  if (input.value.trim()) {
    send({ kind: 'ask', text: input.value });
    input.value = '';
    log.scrollTop = log.scrollHeight;
  }
}

window.addEventListener('message', ({ data }: MessageEvent<ToView>) => {
  const last = turns.at(-1);
  if (data.kind === 'focus') {
    input.focus();
  } else if (data.kind === 'delta' && last) {
    last.text += data.text;
    following(() => log.lastElementChild?.replaceWith(draw(turns.length - 1)));
  } else if (data.kind === 'turns') {
    ({ turns, busy } = data);
    submit.textContent = busy ? 'Stop' : 'Send';
    log.ariaBusy = String(busy); // so that a screen reader speaks the answer once
    const drawn = turns.length ? turns.map((_, i) => draw(i)) : [element('p', 'quiet', WELCOME)];
    following(() => log.replaceChildren(...drawn));
  }
});

submit.addEventListener('click', (event) => {
  event.preventDefault();
  return busy ? send({ kind: 'stop' }) : ask();
});

input.addEventListener('keydown', (event) => {
  if (event.key === 'Enter' && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    if (!busy) {
      ask();
    }
  }
});

window.addEventListener('keydown', (event) => event.key === 'Escape' && send({ kind: 'stop' }));
window.addEventListener('focus', () => document.activeElement === document.body && input.focus());

send({ kind: 'ready' });
if (document.hasFocus()) {
  input.focus();
}
