// A model for Codex (the Responses API) and Hermes (chat completions). The newest `mock:ORDER` in its input decides:
//   mock:count   answers with the number of this turn in the thread
//   mock:write   runs a command that creates the file `written`, then answers with what the command printed
//   mock:cut     hits the output limit every time
//   mock:empty   answers with no text
//   mock:loop    runs commands for as long as it is offered any
//   mock:STATUS  fails with that HTTP status
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const ERRORS = {
  401: { code: "invalid_api_key", message: "Incorrect API key provided." },
  404: { code: "model_not_found", message: "The model `mock-model` does not exist." },
  429: { type: "insufficient_quota", code: "insufficient_quota", message: "You exceeded your current quota." },
};

function decide(messages, hasTools) {
  const orderIn = (message) => message.role === "user" && JSON.stringify(message).match(/.*mock:(\w+)/)?.[1];
  const at = messages.findLastIndex(orderIn);
  const order = at < 0 ? "count" : orderIn(messages[at]);
  const ran = messages.slice(at).find((message) => message.role === "tool" || message.type === "function_call_output");
  if (order in ERRORS) return { status: Number(order), error: ERRORS[order] };
  if (order === "cut") return { text: "The first half of a long answer, which goes on.", isCut: true };
  if (order === "empty") return { text: "" };
  if (order === "loop" && hasTools) return { command: `echo ${messages.length}` };
  if (order === "write" && !ran) return { command: "touch written" };
  if (order === "write") return { text: `Ran: ${JSON.stringify(ran.output ?? ran.content)}` };
  return { text: `This is turn ${messages.filter((message) => message.role === "assistant").length + 1}.` };
}

function responseEvents({ text, command, isCut }) {
  const item = command
    ? {
        type: "function_call",
        call_id: crypto.randomUUID(),
        name: "exec_command",
        arguments: JSON.stringify({ cmd: command }),
      }
    : { type: "message", role: "assistant", content: [{ type: "output_text", text }] };
  const end = isCut
    ? { type: "response.incomplete", response: { id: "r", incomplete_details: { reason: "max_output_tokens" } } }
    : { type: "response.completed", response: { id: "r" } };
  return [{ type: "response.output_item.done", item }, end];
}

function chatChoice({ text, command, isCut }) {
  const call = { name: "terminal", arguments: JSON.stringify({ command }) };
  const calls = command && [{ index: 0, id: crypto.randomUUID(), type: "function", function: call }];
  const message = { role: "assistant", content: text, tool_calls: calls };
  return { index: 0, message, delta: message, finish_reason: isCut ? "length" : command ? "tool_calls" : "stop" };
}

const server = createServer(async (request, reply) => {
  const send = (status, type, text) => reply.writeHead(status, { "content-type": type }).end(text);
  const whole = (status, body) => send(status, "application/json", JSON.stringify(body));
  const stream = (events) =>
    send(200, "text/event-stream", events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""));
  if (!["/v1/responses", "/v1/chat/completions"].includes(request.url)) return whole(404, {});

  const body = await json(request);
  const decision = decide(body.input ?? body.messages, body.tools?.length);
  if (decision.error) return whole(decision.status, { error: decision.error });
  if (body.input) return stream(responseEvents(decision));
  const completion = { id: "c", model: body.model, choices: [chatChoice(decision)] };
  return body.stream ? stream([completion]) : whole(200, completion);
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}/v1`));
