// What the chat view and the extension tell each other.
import type { Answer } from '../protocol';

export interface Turn {
  question: string;
  text: string;
  answer?: Answer;
  error?: string;
  stopped?: boolean;
}

export type ToView =
  | { kind: 'turns'; turns: Turn[]; busy: boolean }
  | { kind: 'delta'; text: string }
  | { kind: 'focus' };

export type FromView =
  | { kind: 'ready' | 'stop' }
  | { kind: 'ask' | 'insert' | 'copy'; text: string }
  | { kind: 'open'; turn: number; source: number };
