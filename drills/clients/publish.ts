// Publishes three events through a generated client, and prints them page by page.
import createClient from "openapi-fetch";
import type { paths } from "./generated/hookpost.js";

const hookpost = createClient<paths>({
  baseUrl: process.env.HOOKPOST_URL,
  headers: { authorization: `Bearer ${process.env.HOOKPOST_API_KEY}` },
});

for (const subject of ["ts-1", "ts-2", "ts-3"]) {
  const { error } = await hookpost.POST("/v1/api/events", {
    body: { type: "from.typescript", subject, data: { total: 49.9, lines: [{ sku: "A", gift: null }] } },
  });
  if (error) throw new Error(error.detail);
}

let cursor: string | undefined;
do {
  const query = { type: "from.typescript", limit: 2, cursor };
  const { data: page, error } = await hookpost.GET("/v1/api/events", { params: { query } });
  if (error) throw new Error(error.detail);
  console.log(page.data.map((event) => event.subject).join(" "));
  cursor = page.next_cursor ?? undefined;
} while (cursor);
