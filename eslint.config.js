import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig(
  { ignores: ["dist", "target", "drills/clients/generated"] },
  js.configs.recommended,
  typescript.configs.recommended,
  // The type checker knows the globals better.
  { rules: { "no-undef": "off" } },
  {
    files: ["**/*.ts"],
    languageOptions: { parserOptions: { projectService: true } },
    // A forgotten `await` makes an assertion that cannot fail.
    rules: { "@typescript-eslint/no-floating-promises": "error" },
  },
);
