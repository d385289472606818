// Prints each file that V8 rejects, or for TypeScript and JSX that `typescript` (on NODE_PATH) does.
const fs = require('fs');
const vm = require('vm');

function compiles(compile) {
  try {
    compile();
    return true;
  } catch {
    return false;
  }
}

function accepts(name, text) {
  if (/\.[cm]?js$/.test(name)) {
    return compiles(() => vm.compileFunction(text)) || compiles(() => new vm.SourceTextModule(text));
  }
  const ts = require('typescript');
  return ts.createSourceFile(name, text, ts.ScriptTarget.Latest).parseDiagnostics.length === 0;
}

for (const name of process.argv.slice(2)) {
  if (!accepts(name, fs.readFileSync(name, 'utf8'))) console.log(name);
}
