// Finds the `warmline` program.
import { accessSync, constants, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, isAbsolute, join } from 'node:path';
import * as vscode from 'vscode';

export const INSTALL =
  'Cannot find the warmline program. Install it with "./install" in a clone of its repository ' +
  'and reload this window, or give its path in the setting warmline.path.';

export function findProgram(extension: string): string | undefined {
  const chosen = vscode.workspace.getConfiguration('warmline').get('path', '');
  const name = chosen.replace(/^~(?=\/)/, homedir()) || 'warmline';
  const folders = [...(process.env.PATH ?? '').split(delimiter), join(homedir(), '.local/bin')];
  const candidates = isAbsolute(name) ? [name] : folders.map((folder) => join(folder, name));
  // A relative entry of the PATH could lead into the workspace.
  return [chosen ? '' : recorded(extension), ...candidates].filter(isAbsolute).find(isProgram);
}

/** Where `warmline setup vscode` said that it was. */
function recorded(extension: string): string {
  try {
    return String(JSON.parse(readFileSync(join(extension, 'command.json'), 'utf8')));
  } catch {
    return '';
  }
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
