import { defineConfig } from "@playwright/test";
import tests from "../end2end/playwright.config.ts";

export default defineConfig({ ...tests, testDir: ".", outputDir: "../end2end/test-results", workers: 1 });
