import js from "@eslint/js";
import globals from "globals";

// Functions that are handed to the browser use its globals.
export default [js.configs.recommended, { languageOptions: { globals: { ...globals.node, ...globals.browser } } }];
