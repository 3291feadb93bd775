// An OpenAI-compatible provider on loopback. It says nothing by itself: the test writes each reply, piece by piece.
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { PATIENCE_MS } from "./patience.js";

/** One request that waits for its reply. */
function exchange(number, headers, body, response) {
  const send = (chunk) => response.write(`data: ${JSON.stringify(chunk)}\n\n`);
  const say = (content) => send({ choices: [{ index: 0, delta: { content } }] });
  response.writeHead(200, { "content-type": "text/event-stream" });
  return {
    headers,
    body,
    say,
    /** Ends the reply with the rest of its text, and with calls of the form `[tool, arguments]`. */
    finish(text, ...calls) {
      if (text) say(text);
      const tool_calls = calls.map(([name, values], index) => ({
        index,
        id: `call_${number}_${index}`,
        type: "function",
        function: { name, arguments: JSON.stringify(values) },
      }));
      if (calls.length) send({ choices: [{ index: 0, delta: { tool_calls } }] });
      send({
        choices: [{ index: 0, delta: {}, finish_reason: calls.length ? "tool_calls" : "stop" }],
        usage: { prompt_tokens: Math.ceil(JSON.stringify(body).length / 4), completion_tokens: 20 },
      });
      response.end("data: [DONE]\n\n");
    },
  };
}

export async function startProvider() {
  const arrivals = new EventEmitter();
  const requests = [];
  let taken = 0;
  const server = createServer(async (request, response) => {
    if (request.url !== "/v1/chat/completions") return response.writeHead(404).end();
    const body = await json(request);
    requests.push(exchange(requests.length, request.headers, body, response));
    arrivals.emit("request");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  /** The oldest request that the test has not taken yet. */
  async function next() {
    if (taken === requests.length)
      await once(arrivals, "request", { signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => {
        throw new Error(`Model request ${taken + 1} did not come.`);
      });
    return requests[taken++];
  }

  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    requests,
    next,
    /** Answers the next request in one go, and returns it. */
    async reply(text, ...calls) {
      const request = await next();
      request.finish(text, ...calls);
      return request;
    },
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
