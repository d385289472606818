// Prints each file that V8 rejects, or for TypeScript and JSX that `tsc` (7 or later) does.
const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const vm = require('node:vm');

function compiles(compile) {
  try {
    compile();
    return true;
  } catch {
    return false;
  }
}

const { plain = [], typed = [] } = Object.groupBy(process.argv.slice(2), (name) =>
  /\.[cm]?js$/.test(name) ? 'plain' : 'typed',
);
for (const name of plain) {
  const text = fs.readFileSync(name, 'utf8');
  if (!compiles(() => vm.compileFunction(text)) && !compiles(() => new vm.SourceTextModule(text))) {
    console.log(name);
  }
}
if (typed.length) {
  const syntaxOnly = '--noEmit --noCheck --noResolve --allowJs --jsx preserve'.split(' ');
  const { error } = spawnSync('tsc', [...syntaxOnly, ...typed], { stdio: 'inherit' });
  if (error) throw error;
}
