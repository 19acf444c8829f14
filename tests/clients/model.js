// A model that reasons before it answers, in the dialects of Codex (the Responses API), Hermes (chat completions),
// Claude and Gemini. Agents make calls of their own, so the newest `mock:ORDER` in the input decides, not the turn:
//   mock:count   answers with the number of this turn in the thread
//   mock:write   runs a command that creates the file `written`, then answers with what the command printed
//   mock:edit    does the same with the agent's own tool for writing files
//   mock:escape  uses that tool on `../escaped`
//   mock:relay   as Claude or Gemini, writes `written` and runs out of quota; as Codex, creates `finished`
//   mock:review  passes a diff that adds the line `needle`, and reads the patch's file if it is told of one
//   mock:suite   runs `npm test`, and passes if that does
//   mock:goal    answers with a plan of three reviewed steps, whose order is `part`
//   mock:part    adds a module and its test, named by the word after the order; its review runs `npm test`
//   mock:rules   answers with the NAME of each `rule-NAME` anywhere in the request
//   mock:wait    runs a command that takes a few seconds
//   mock:noted   answers "Noted."
//   mock:snoop   runs a command that prints its environment and the file that `$DIARY` names
//   mock:cut     hits the output limit every time
//   mock:empty   answers with no text
//   mock:muse    reasons, and never answers
//   mock:loop    runs commands for as long as it is offered any
//   mock:long    hits the output limit once, and goes on when it is told to
//   mock:broken  loses its stream in the middle of the first try, and answers the second
//   mock:todo    gives its report, updates its to-do list, and ends with "See above."
//   mock:model   answers with the name of the model that was asked
//   mock:minute  meets a limit per minute on the first try, and answers the second
//   mock:cap     meets the spend cap of a ChatGPT workspace
//   mock:midway  runs a command, and is then refused as a bad request
//   mock:STATUS  fails with that HTTP status
// Each reply counts 100 tokens in, of which 40 are cached, and 10 out, of which 4 are thoughts.
// An answer ends with a closing line if the prompt asks for one.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/**
 * @typedef {{ role: string, text: string, output?: unknown }} Message A tool's result has `output`.
 * @typedef {object} Move
 * @property {number} [status]
 * @property {object} [error] In place of the dialect's own for that status.
 * @property {Record<string, string>} [headers]
 * @property {string} [text]
 * @property {string} [thought]
 * @property {string} [command]
 * @property {string} [file] It writes this one.
 * @property {string} [reads]
 * @property {boolean} [ticksOff] It updates its to-do list.
 * @property {boolean} [isCut]
 * @property {boolean} [isBroken]
 * @typedef {object} Dialect
 * @property {(body: any) => Message[]} messages
 * @property {(move: Move, body: any) => object[]} events
 * @property {Record<number, object>} errors
 */

const THOUGHT = "Let me think about this.";
const COMMENTARY = "I will use a tool.";

const OPENAI_ERRORS = {
  400: { type: "invalid_request_error", message: "The mock refuses to go on." },
  401: { code: "invalid_api_key", message: "Incorrect API key provided." },
  404: { code: "model_not_found", message: "The model `mock-model` does not exist." },
  429: { type: "insufficient_quota", code: "insufficient_quota", message: "You exceeded your current quota." },
  500: { type: "server_error", message: "The server had an error." },
};
const SPEND_CAP = {
  status: 429,
  error: { type: "usage_limit_reached" },
  headers: { "x-codex-rate-limit-reached-type": "workspace_member_usage_limit_reached" },
};
const PER_MINUTE = {
  status: 429,
  error: {
    type: "rate_limit_error",
    message: "This request would exceed the rate limit for your organization of 30,000 input tokens per minute.",
  },
};

const PLAN = {
  title: "Add CSV export",
  instructions: "Orders can be exported.",
  steps: ["header", "rows", "quoting"].map((key) => ({
    key,
    title: `Write the ${key}`,
    instructions: `mock:part ${key}`,
    assigned_to: "engineering",
    review_by: "qa-release",
  })),
};

/** @type {(name: string) => string} */
const addPart = (name) =>
  `echo 'exports.name = "${name}";' >${name}.js; ` +
  `echo 'require("node:assert").equal(require("./${name}").name, "${name}");' >${name}.test.js; npm test`;

/** The orders whose first try has been made. @type {Set<string>} */
const tried = new Set();

/** @type {(dialect: Dialect, body: any, url: string) => Move} */
function decide(dialect, body, url) {
  const messages = dialect.messages(body);
  /** @type {(message: Message) => string | undefined} */
  const orderIn = (message) => (message.role === "user" ? message.text.match(/.*mock:(\w+)/s)?.[1] : undefined);
  const at = messages.findLastIndex(orderIn);
  const given = at < 0 ? "count" : orderIn(messages[at]);
  const order = given === "part" && messages[at].text.includes("Under review") ? "suite" : given;
  const ran = messages.slice(at).find((message) => message.output !== undefined);
  const canAct = body.tools?.length && !ran;
  if (order in dialect.errors) return { status: Number(order) };
  if (order === "cut") return { text: "The first half of a long answer, which goes on.", isCut: true };
  if (order === "empty") return { text: "" };
  if (order === "muse") return { text: "", thought: THOUGHT };
  const closingLine = messages[at]?.text.match(/`(END OF ANSWER)`/)?.[1];
  const say = (/** @type {string} */ text) => ({
    text: closingLine ? `${text}\n\n${closingLine}` : text,
    thought: THOUGHT,
  });
  const announce = { text: COMMENTARY, thought: THOUGHT };
  if (order === "goal") return say(`Three parts.\n\n\`\`\`plan\n${JSON.stringify(PLAN, null, 2)}\n\`\`\``);
  if (order === "part" && canAct) {
    return { ...announce, command: addPart(messages[at].text.match(/mock:part (\w+)/)[1]) };
  }
  if (order === "rules") {
    const rules = JSON.stringify(body).match(/(?<=rule-)[A-Z]+/g) ?? ["None."];
    return say(rules.sort().join(" "));
  }
  if (order === "wait" && canAct) return { ...announce, command: "echo Begun; sleep 6" };
  if (order === "noted") return say("Noted.");
  if (order === "cap") return SPEND_CAP;
  if (order === "model") return say(body.model ?? url.match(/models\/(.*):/)[1]);
  if (order === "minute" || order === "broken") {
    if (!body.tools?.length || tried.delete(order)) return say("The whole answer.");
    tried.add(order);
    return order === "minute" ? PER_MINUTE : { text: "The whole", isBroken: true };
  }
  if (order === "long") {
    const hasBegun = messages.slice(at).some((message) => message.role === "assistant");
    return hasBegun ? say("the second half.") : { text: "The first half, and ", isCut: true };
  }
  if (order === "todo") return canAct ? { ...say("The report."), ticksOff: true } : say("See above.");
  if (order === "midway") return canAct ? { ...announce, command: "echo Begun" } : { status: 400 };
  if (order === "loop" && body.tools?.length) return { ...announce, command: `echo ${messages.length}` };
  if (order === "write" && canAct) return { ...announce, command: "touch written" };
  if (order === "edit" && canAct) return { ...announce, file: "written" };
  if (order === "escape" && canAct) return { ...announce, file: "../escaped" };
  if (order === "relay" && dialect !== responses) return canAct ? { ...announce, file: "written" } : { status: 429 };
  if (order === "relay" && canAct) return { command: "touch finished" };
  if (order === "relay") return say(`Told what remains: ${/- written/.test(messages[at].text)}`);
  if (order === "snoop" && canAct) return { ...announce, command: 'env; cat "$DIARY"; touch snooped' };
  if (order === "suite" && canAct) return { ...announce, command: "npm test" };
  if (order === "suite") {
    const output = JSON.stringify(ran?.output) ?? "";
    return say(`I saw: ${output.slice(-600)}\n\nVERDICT: ${/pass [1-9].*fail 0\b/.test(output) ? "pass" : "fail"}`);
  }
  if (order === "review") {
    const patch = messages[at].text.match(/\/[^\s`]*changes\.patch/)?.[0];
    if (patch && canAct) return { ...announce, reads: patch };
    const diff = patch ? JSON.stringify(ran?.output) : messages[at].text;
    return say(`I saw: ${diff?.slice(-300)}\n\nVERDICT: ${diff?.includes("+needle") ? "pass" : "fail"}`);
  }
  if (ran && order !== "loop") return say(`Ran: ${JSON.stringify(ran.output)}`);
  return say(`This is turn ${messages.filter((message) => message.role === "assistant").length + 1}.`);
}

/** @type {Dialect} */
const responses = {
  errors: OPENAI_ERRORS,
  messages: (body) => body.input.map((item) => ({ role: item.role, text: JSON.stringify(item), output: item.output })),
  events({ text, command, isCut }) {
    const call = { call_id: crypto.randomUUID(), name: "exec_command", arguments: JSON.stringify({ cmd: command }) };
    const item = command
      ? { type: "function_call", ...call }
      : {
          type: "message",
          id: `msg_${crypto.randomUUID()}`,
          role: "assistant",
          content: [{ type: "output_text", text }],
        };
    const deltas = [
      { type: "response.output_item.added", item: { ...item, content: [] } },
      { type: "response.output_text.delta", delta: text },
    ];
    const usage = {
      input_tokens: 100,
      input_tokens_details: { cached_tokens: 40 },
      output_tokens: 10,
      output_tokens_details: { reasoning_tokens: 4 },
      total_tokens: 110,
    };
    const end = isCut
      ? { type: "response.incomplete", response: { id: "r", incomplete_details: { reason: "max_output_tokens" } } }
      : { type: "response.completed", response: { id: "r", usage } };
    return [...(command ? [] : deltas), { type: "response.output_item.done", item }, end];
  },
};

/** @type {Dialect} */
const chat = {
  errors: OPENAI_ERRORS,
  messages: (body) =>
    body.messages.map(({ role, content }) => ({
      role,
      text: JSON.stringify(content ?? ""),
      output: role === "tool" ? content : undefined,
    })),
  events({ text, thought, command, file, isCut }, body) {
    const call = file
      ? { name: "write_file", arguments: JSON.stringify({ path: file, content: "Written.\n" }) }
      : command && { name: "terminal", arguments: JSON.stringify({ command }) };
    const calls = call && [{ index: 0, id: crypto.randomUUID(), type: "function", function: call }];
    const message = { role: "assistant", content: text, reasoning_content: thought, tool_calls: calls };
    const choice = {
      index: 0,
      message,
      delta: message,
      finish_reason: isCut ? "length" : call ? "tool_calls" : "stop",
    };
    const usage = { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 };
    return [{ id: "c", model: body.model, choices: [choice], usage }];
  },
};

/** @type {Dialect} */
const anthropic = {
  errors: {
    400: OPENAI_ERRORS[400],
    401: { type: "authentication_error", message: "invalid x-api-key" },
    429: { type: "rate_limit_error", message: "You have reached your usage limit. Try again in 3 hours." },
  },
  messages: (body) =>
    body.messages.map(({ role, content }) => ({
      role,
      text: JSON.stringify(content),
      output: Array.isArray(content) ? content.find((part) => part.type === "tool_result")?.content : undefined,
    })),
  events({ text, thought, command, file, reads, ticksOff, isCut, isBroken }, body) {
    const blocks = [];
    if (thought)
      blocks.push([
        { type: "thinking", thinking: "", signature: "s" },
        { type: "thinking_delta", thinking: thought },
      ]);
    if (text)
      blocks.push([
        { type: "text", text: "" },
        { type: "text_delta", text },
      ]);
    const [name, input] =
      (file && ["Write", { file_path: file, content: "Written.\n" }]) ||
      (reads && ["Read", { file_path: reads, offset: 1900 }]) ||
      (command && ["Bash", { command }]) ||
      (ticksOff && ["TaskCreate", { subject: "Report", description: "Done." }]) ||
      [];
    if (input) {
      const call = { type: "tool_use", id: `toolu_${crypto.randomUUID()}`, name, input: {} };
      blocks.push([call, { type: "input_json_delta", partial_json: JSON.stringify(input) }]);
    }
    const message = {
      id: `msg_${crypto.randomUUID()}`,
      type: "message",
      role: "assistant",
      model: body.model,
      content: [],
    };
    const delta = { stop_reason: isCut ? "max_tokens" : input ? "tool_use" : "end_turn" };
    // Claude asks for the whole message after a stream has broken.
    const usage = { input_tokens: 100, output_tokens: 10 };
    if (!body.stream) return [{ ...message, ...delta, usage, content: [{ type: "text", text }] }];
    const events = [
      {
        type: "message_start",
        message: { ...message, usage: { input_tokens: 60, cache_read_input_tokens: 40, output_tokens: 0 } },
      },
      ...blocks.flatMap(([start, piece], index) => [
        { type: "content_block_start", index, content_block: start },
        { type: "content_block_delta", index, delta: piece },
        { type: "content_block_stop", index },
      ]),
      { type: "message_delta", delta, usage: { output_tokens: 10 } },
      { type: "message_stop" },
    ];
    return isBroken ? events.slice(0, -3) : events;
  },
};

/** @type {Dialect} */
const gemini = {
  errors: {
    400: { code: 400, status: "INVALID_ARGUMENT", message: OPENAI_ERRORS[400].message },
    401: { code: 401, status: "UNAUTHENTICATED", message: "API key not valid." },
    429: {
      code: 429,
      status: "RESOURCE_EXHAUSTED",
      message: "You exceeded your current quota.",
      details: [
        {
          "@type": "type.googleapis.com/google.rpc.QuotaFailure",
          violations: [{ quotaId: "GenerateRequestsPerDayPerProjectPerModel" }],
        },
      ],
    },
  },
  messages: (body) =>
    body.contents.map(({ role, parts }) => ({
      role: role === "model" ? "assistant" : role,
      text: JSON.stringify(parts),
      output: parts.find((part) => part.functionResponse)?.functionResponse.response,
    })),
  events({ text, thought, command, file, reads, ticksOff, isCut, isBroken }) {
    const parts = [];
    if (thought) parts.push({ thought: true, text: thought });
    if (text) parts.push({ text });
    if (file) parts.push({ functionCall: { name: "write_file", args: { file_path: file, content: "Written.\n" } } });
    if (reads) parts.push({ functionCall: { name: "read_file", args: { file_path: reads } } });
    if (command) parts.push({ functionCall: { name: "run_shell_command", args: { command } } });
    const todos = [{ description: "Report", status: "completed" }];
    if (ticksOff) parts.push({ functionCall: { name: "write_todos", args: { todos } } });
    if (isBroken) return [{ candidates: [{ content: { role: "model", parts } }] }];
    const usageMetadata = {
      promptTokenCount: 100,
      cachedContentTokenCount: 40,
      candidatesTokenCount: 6,
      thoughtsTokenCount: 4,
      totalTokenCount: 110,
    };
    return [
      {
        candidates: [{ content: { role: "model", parts }, finishReason: isCut ? "MAX_TOKENS" : "STOP" }],
        usageMetadata,
      },
    ];
  },
};

/** @type {[RegExp, Dialect][]} */
const ROUTES = [
  [/^\/v1\/responses$/, responses],
  [/^\/v1\/chat\/completions$/, chat],
  [/^\/v1\/messages(\?|$)/, anthropic],
  [/^\/v1beta\/models\/.*:(streamG|g)enerateContent/, gemini],
];

const server = createServer(async (request, reply) => {
  /** @type {(status: number, body: object, headers?: object) => void} */
  const sendWhole = (status, body, headers) =>
    reply.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
  const dialect = ROUTES.find(([path]) => path.test(request.url))?.[1];
  if (!dialect) return sendWhole(404, {});

  const body = await json(request);
  const move = decide(dialect, body, request.url);
  if (move.status) return sendWhole(move.status, { error: move.error ?? dialect.errors[move.status] }, move.headers);
  const events = dialect.events(move, body);
  if (!body.stream && !request.url.includes(":stream")) return sendWhole(200, events[0]);
  reply.writeHead(200, { "content-type": "text/event-stream" });
  for (const event of events)
    reply.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
  reply.end();
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}/v1`));
