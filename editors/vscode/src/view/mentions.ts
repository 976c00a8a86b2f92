// The list that completes an @mention as it is typed.
import type { Mention } from '../protocol';
import type { FromView } from './messages';
import { element, renderPath } from './render';

const TYPED = /(?:^|[\s(])@(\S*)$/;
const STEPS: Record<string, number> = { ArrowDown: 1, ArrowUp: -1 };

export class MentionList {
  private mentions: Mention[] = [];
  private chosen = 0;

  constructor(
    private readonly list: HTMLElement,
    private readonly input: HTMLTextAreaElement,
    private readonly send: (message: FromView) => void,
  ) {
    input.addEventListener('input', () => this.ask());
    input.addEventListener('blur', () => this.draw([]));
    input.addEventListener('click', () => this.draw([]));
  }

  /** A mention that is already whole gets no list, so that Enter sends the question. */
  show(prefix: string, mentions: Mention[]): void {
    if (prefix === this.prefix) {
      const isWhole = !prefix.endsWith('/') && mentions.some(({ text }) => text === `@${prefix}`);
      this.draw(isWhole ? [] : mentions.filter(({ text }) => text !== `@${prefix}`));
    }
  }

  /** Whether the list has used this key. */
  takes(key: string): boolean {
    const { mentions, chosen } = this;
    const step = STEPS[key];
    if (!mentions.length) {
      return false;
    } else if (step) {
      this.draw(mentions, (chosen + step + mentions.length) % mentions.length);
    } else if (key === 'Enter' || key === 'Tab') {
      this.accept(mentions[chosen]!);
    } else if (key === 'Escape') {
      this.draw([]);
    } else {
      return false;
    }
    return true;
  }

  private get prefix(): string | undefined {
    return TYPED.exec(this.input.value.slice(0, this.input.selectionEnd))?.[1];
  }

  private ask(): void {
    const { prefix } = this;
    const fitting = ({ text }: Mention) =>
      prefix !== undefined && text !== `@${prefix}` && text.includes(prefix);
    this.draw(this.mentions.filter(fitting));
    if (prefix !== undefined) {
      this.send({ kind: 'complete', text: prefix });
    }
  }

  private accept({ text }: Mention): void {
    const { prefix } = this;
    const end = this.input.selectionEnd;
    if (prefix !== undefined) {
      this.input.setRangeText(
        text.endsWith('/') ? text : `${text} `,
        end - prefix.length - 1,
        end,
        'end',
      );
    }
    this.ask();
  }

  private draw(mentions: Mention[], chosen = 0): void {
    Object.assign(this, { mentions, chosen });
    const rows = mentions.map((mention, index) => {
      const row = element(
        'li',
        '',
        renderPath(mention.text.slice(1)),
        element('span', 'reason', mention.detail),
      );
      Object.assign(row, {
        id: `mention-${index}`,
        role: 'option',
        ariaSelected: String(index === chosen),
      });
      row.addEventListener('mousedown', (event) => {
        event.preventDefault(); // The question keeps the focus.
        this.accept(mention);
      });
      return row;
    });
    this.list.replaceChildren(...rows);
    this.list.hidden = !rows.length;
    this.input.setAttribute('aria-activedescendant', rows[chosen]?.id ?? '');
    rows[chosen]?.scrollIntoView({ block: 'nearest' });
  }
}
