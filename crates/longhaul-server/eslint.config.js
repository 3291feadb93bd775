import js from "@eslint/js";
import globals from "globals";

const markup = "/^(innerHTML|outerHTML|insertAdjacentHTML|srcdoc|setHTMLUnsafe|createContextualFragment)$/";

export default [
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "always", { null: "ignore" }], "prefer-const": "error" } },
  {
    files: ["console/**/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-restricted-syntax": [
        "error",
        { selector: `Identifier[name=${markup}]`, message: "Build nodes with h(). Only ui/markdown.js parses markup." },
      ],
    },
  },
  {
    // The tests run in Node, and the functions that they hand to a page run in the browser.
    files: ["tests/browser/**/*.{js,mjs}"],
    languageOptions: { globals: { ...globals.browser, ...globals.node } },
  },
];
