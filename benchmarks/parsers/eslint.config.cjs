// eslint-plugin-jsdoc's recommended rules, for doc_linters.py.
const { configs } = require("eslint-plugin-jsdoc");
const { parser } = require("typescript-eslint");

module.exports = [
  { ...configs["flat/recommended"], files: ["**/*.{js,jsx,mjs,cjs}"] },
  { ...configs["flat/recommended-typescript"], files: ["**/*.{ts,tsx,mts,cts}"] },
  { languageOptions: { parser } },
];
