// @ts-check
// An MCP server for an editor to hand to the agent. Its tool shows the argument and the variable that it was started
// with. With --http it prints a free port, and its tool shows a header instead.
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

function serve(transport, text) {
  const server = new McpServer({ name: "notes", version: "1" });
  server.registerTool("look", {}, () => ({ content: [{ type: "text", text }] }));
  return server.connect(transport);
}

if (process.argv[2] === "--http") {
  const http = createServer(async (request, response) => {
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await serve(transport, `header ${request.headers["x-shelf"]}`);
    await transport.handleRequest(request, response);
  });
  http.listen(0, "127.0.0.1", () => console.log(String(Object(http.address()).port)));
} else {
  await serve(new StdioServerTransport(), `${process.argv[2]} ${process.env.SHELF}`);
}
