import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig(
  { ignores: ["dist", "src/protocol.ts"] },
  js.configs.recommended,
  { files: ["**/*.mjs"], languageOptions: { globals: globals.node } },
  {
    files: ["src/**/*.{ts,tsx}"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: { eqeqeq: "error", "@typescript-eslint/explicit-module-boundary-types": "error" },
  },
  { files: ["src/webview/**"], rules: { "no-restricted-imports": ["error", { patterns: [{ regex: "^(vscode|node:.*)$" }] }] } },
);
