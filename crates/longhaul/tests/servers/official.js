// A server on the official TypeScript SDK, which speaks the revisions that start with `initialize`.
// With --http it serves streamable HTTP on a free port, and prints that port.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { z } from "zod";

const text = (words) => ({ content: [{ type: "text", text: words }] });

function build() {
  const server = new McpServer({ name: "official", version: "1" });
  server.registerTool("add", { inputSchema: { a: z.number(), b: z.number() } }, ({ a, b }) => text(String(a + b)));
  server.registerTool("grow", {}, async (extra) => {
    server.registerTool("grown", {}, () => text("GROWN"));
    await extra.sendNotification({ method: "notifications/tools/list_changed" });
    return text("grew");
  });
  server.registerResource("motto", "note://motto", {}, (uri) => ({ contents: [{ uri: uri.href, text: "行稳致远" }] }));
  server.registerPrompt("greet", { argsSchema: { name: z.string() } }, ({ name }) => ({
    messages: [{ role: "user", content: { type: "text", text: `Greet ${name}.` } }],
  }));
  return server;
}

if (process.argv.includes("--http")) {
  const sessions = new Map();
  const http = createServer(async (request, response) => {
    let transport = sessions.get(request.headers["mcp-session-id"]);
    if (!transport) {
      const onsessioninitialized = (id) => sessions.set(id, transport);
      transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, onsessioninitialized });
      await build().connect(transport);
    }
    await transport.handleRequest(request, response);
  });
  http.listen(0, "127.0.0.1", () => console.log(http.address().port));
} else {
  await build().connect(new StdioServerTransport());
}
