// Bundles the extension and its chat view, with the licences of what they include.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';

const shared = { bundle: true, minify: true, metafile: true, target: 'es2022' };
const results = await Promise.all([
  build({
    ...shared,
    entryPoints: ['src/extension.ts'],
    outfile: 'out/extension.js',
    platform: 'node',
    external: ['vscode'],
  }),
  build({ ...shared, entryPoints: ['src/view/main.ts'], outfile: 'out/view.js' }),
]);

const inputs = results.flatMap((result) => Object.keys(result.metafile.inputs));
const packages = new Set(
  inputs.flatMap((path) => path.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []),
);
const licences = [...packages].sort().flatMap((folder) =>
  readdirSync(folder)
    .filter((name) => /^licen[cs]e/i.test(name))
    .map(
      (name) => `${folder.split('node_modules/').pop()}\n\n${readFileSync(`${folder}/${name}`)}`,
    ),
);
writeFileSync('out/licences.txt', licences.join('\n\n'));
