// Draws a turn. Nothing that a model or a file says becomes markup of its choosing, or a link.
import MarkdownIt from 'markdown-it';
import type { Answer, Item, Pack } from '../protocol';
import type { FromView, Turn } from './messages';

type Send = (message: FromView) => void;

const markdown = new MarkdownIt({ html: false }).disable([
  'image',
  'link',
  'autolink',
  'reference',
]);

export function element<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  className: string,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[K] {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function button(label: string, action: () => void): HTMLButtonElement {
  const made = element('button', '', label);
  made.addEventListener('click', action);
  return made;
}

export function renderTurn(turn: Turn, number: number, busy: boolean, send: Send): HTMLElement {
  const article = element('article', '', element('h2', 'question', turn.question));
  article.append(renderText(turn.text, send));
  const say = (className: string, text: string) => article.append(element('p', className, text));
  if (turn.error) {
    say('error', turn.error);
  } else if (turn.stopped) {
    say('quiet', 'Stopped.');
  } else if (busy && !turn.text) {
    say('quiet', 'Reading the code…');
  } else if (turn.answer) {
    warnings(turn.answer).forEach((warning) => say('warning', warning));
    const sources = turn.answer.sources.map((source, index) =>
      button(label(source), () => send({ kind: 'open', turn: number, source: index })),
    );
    article.append(element('nav', 'sources', ...sources), renderPack(turn.answer.context));
  }
  return article;
}

function renderText(text: string, send: Send): HTMLElement {
  const answer = element('div', 'answer');
  answer.innerHTML = markdown.render(text); // which escapes all HTML in it
  for (const block of answer.querySelectorAll('pre')) {
    const code = block.textContent.replace(/\n$/, '');
    const tools = element(
      'div',
      'tools',
      button('Insert', () => send({ kind: 'insert', text: code })),
      button('Copy', () => send({ kind: 'copy', text: code })),
    );
    const frame = element('div', 'code');
    block.replaceWith(frame);
    frame.append(block, tools);
  }
  return answer;
}

function warnings({ unknownNames, forbidden, complete }: Answer): string[] {
  return [
    unknownNames.length ? `Not in the code, so perhaps invented: ${unknownNames.join(', ')}` : '',
    forbidden.length ? `Your rules forbid: ${forbidden.join(', ')}` : '',
    complete ? '' : 'The answer was cut off.',
  ].filter(Boolean);
}

function label({ path, startLine }: { path?: string; startLine?: number }): string {
  return `${path ?? ''}${startLine === undefined ? '' : `:${startLine + 1}`}`;
}

function renderPack(pack: Pack): HTMLElement {
  const table = (title: string, items: Item[]) => {
    const rows = items.map((item) =>
      element(
        'tr',
        '',
        element('td', '', label(item) || item.kind),
        element('td', 'reason', item.reason ?? `${item.kind}, ${item.tokens}\u00a0tokens`),
      ),
    );
    return rows.length ? [element('table', '', element('caption', '', title), ...rows)] : [];
  };
  const weak = pack.confidence === 'weak' ? '; weak matches' : '';
  const summary = `Context: ${pack.tokens} tokens, ${pack.omitted.length} left out${weak}`;
  const tables = [...table('In the context', pack.items), ...table('Left out', pack.omitted)];
  const details = element('details', '', element('summary', '', summary), ...tables);
  details.addEventListener('toggle', () => details.scrollIntoView({ block: 'nearest' }));
  return details;
}
