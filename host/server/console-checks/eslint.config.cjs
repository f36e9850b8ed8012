// CommonJS, because only `require` follows NODE_PATH to the tools outside the clone.
const js = require("@eslint/js");
const globals = require("globals");

const READS_MARKUP = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "createContextualFragment"];

module.exports = [
  { ignores: ["**/vendor/"] },
  js.configs.recommended,
  {
    files: ["**/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "no-console": "error",
      "no-eval": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...READS_MARKUP.map((property) => ({
          property,
          message: "Build elements with ui/dom.js, so that text stays text.",
        })),
      ],
    },
  },
];
