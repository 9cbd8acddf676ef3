// Runs first in each Node process of an observed agent, and hooks `fetch`.
// It does what ../http_clients does in Python. turngate/observe/server.py describes the messages.
// Whatever goes wrong here, the request is sent as if nobody were looking.
"use strict";

const [port, token] = (process.env.TURNGATE_OBSERVER || "").split(" ");
const started = Date.now() / 1000;
const liveFetch = globalThis.fetch;

class Link {
  // Turngate answers in the order in which it was asked.
  waiting = [];
  requests = 0;

  constructor() {
    this.socket = require("net").connect({ host: "127.0.0.1", port: Number(port), noDelay: true });
    this.socket.on("error", () => {});
    this.socket.on("close", () => this.waiting.splice(0).forEach((resolve) => resolve(null)));
    const lines = require("readline").createInterface({ input: this.socket });
    lines.on("error", () => {});
    lines.on("line", (line) => {
      this.waiting.shift()(JSON.parse(line));
      // An idle link must not keep the program from exiting.
      if (!this.waiting.length) this.socket.unref();
    });
    this.patterns = this.ask({ token, started });
  }

  tell(message) {
    if (this.socket.writable) this.socket.write(`${JSON.stringify(message)}\n`);
  }

  async ask(message) {
    if (!this.socket.writable) return null;
    this.socket.ref();
    this.tell(message);
    return new Promise((resolve) => this.waiting.push(resolve));
  }
}

let link;

// A credential is replaced with the name of its variable, or else with its digest.
function shown(name, value, patterns) {
  if (!new RegExp(patterns.credential).test(name.toLowerCase())) return value;
  const [, scheme = "", secret] = value.match(/^([A-Za-z]+ )?(.*)$/s);
  const names = Object.keys(process.env).filter((each) => process.env[each].trim() === secret);
  if (secret && names.length) return `${scheme}$${names.sort()[0]}`;
  if (new RegExp(`^(${patterns.short_lived})`).test(secret)) return `${scheme}a short-lived token`;
  return scheme + require("crypto").createHash("sha256").update(secret).digest("hex");
}

// Only a plain dispatcher is known to go straight to the host.
function proxyOf(init) {
  const dispatcher = init?.dispatcher ?? globalThis[Symbol.for("undici.globalDispatcher.1")];
  const kind = dispatcher?.constructor.name ?? "Agent";
  return /^(Agent|Dispatcher\d*Wrapper)$/.test(kind) ? undefined : kind;
}

// Gives null for a request that is not a model's.
async function announce(input, init) {
  if (String(init?.method ?? input.method).toUpperCase() !== "POST") return null;
  link ??= new Link();
  const patterns = await link.patterns;
  const address = String(input.url ?? input);
  if (!new RegExp(patterns.endpoint).test(address)) return null;
  const content = init?.body ?? (await input.clone().text());
  const body = typeof content === "string" ? content : new TextDecoder().decode(content);
  const url = address.replace(
    /(?<=[?&])([^=&]+)=([^&]*)/g,
    (_, name, value) => `${name}=${shown(name, value, patterns)}`,
  );
  const headers = { proxy: proxyOf(init) };
  for (const [name, value] of new Headers(init?.headers ?? input.headers)) {
    headers[name] = shown(name, value, patterns);
  }
  const id = ++link.requests;
  return { id, address, answer: await link.ask({ id, url, headers, body }) };
}

function responseAt(url, body, { status, statusText, headers }) {
  const response = new Response(body, { status, statusText, headers });
  return Object.defineProperty(response, "url", { value: url });
}

// An abort is the agent's own choice, and no failure of the request.
const failureOf = (error) => (error && error.name !== "AbortError" ? error.name : undefined);

// Passes each chunk on as it comes, and reports as much of the response as the agent has read.
function watched(response, id) {
  const head = { id, status: response.status, headers: Object.fromEntries(response.headers) };
  const chunks = [];
  const end = (closed, error) => {
    const body = Buffer.concat(chunks).toString();
    link.tell({ ...head, body, closed, failure: failureOf(error) });
  };
  if (!response.body) {
    end(false);
    return response;
  }
  const reader = response.body.getReader();
  const body = new ReadableStream({
    async pull(controller) {
      const { done, value } = await reader.read().catch((error) => {
        end(true, error);
        throw error;
      });
      if (done) {
        end(false);
        controller.close();
      } else {
        chunks.push(Buffer.from(value));
        controller.enqueue(value);
      }
    },
    cancel(reason) {
      end(true);
      return reader.cancel(reason);
    },
  });
  return responseAt(response.url, body, response);
}

if (token && liveFetch) {
  globalThis.fetch = async function fetch(input, init) {
    const call = await announce(input, init).catch(() => null);
    if (!call) return liveFetch(input, init);
    if (call.answer) return responseAt(call.address, call.answer.body, call.answer);
    const response = await liveFetch(input, init).catch((error) => {
      link.tell({ id: call.id, failure: failureOf(error) });
      throw error;
    });
    return watched(response, call.id);
  };
}
