// @ts-check
"use strict";

const { configs } = require("@eslint/js");

module.exports = [
  configs.recommended,
  { files: ["src/**/*.js"], languageOptions: { sourceType: "script", globals: { document: "readonly" } } },
];
