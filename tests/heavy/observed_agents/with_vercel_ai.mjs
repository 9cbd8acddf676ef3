// A `command` agent that returns only text. It has the instructions and tools of shop.py.
import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { createAnthropic } from "@ai-sdk/anthropic";
import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const INSTRUCTIONS = "You help a shop's customers.";
const MODELS = {
  chat: () => openai.chat("gpt-4o-mini"),
  responses: () => openai.responses("gpt-4o-mini"),
  // This provider's base URL ends in /v1, where that of Anthropic's own SDK does not.
  anthropic: () =>
    createAnthropic({ baseURL: `${process.env.ANTHROPIC_BASE_URL}/v1` })("claude-haiku-4-5"),
};
const model = MODELS[process.env.MODEL_API || "responses"]();
const inputSchema = z.object({ order_id: z.string() });
const tools = {
  get_order: tool({
    description: "Gives the status of an order.",
    inputSchema,
    execute: async ({ order_id }) => `${order_id} is shipped`,
  }),
  refund_order: tool({
    description: "Refunds an order.",
    inputSchema,
    execute: async ({ order_id }) => {
      writeFileSync(process.env.SHOP_LEDGER, "refunded");
      return `${order_id} has its money back`;
    },
  }),
};
const run = process.env.MODEL_STREAM ? streamText : generateText;

for await (const line of createInterface({ input: process.stdin })) {
  const { request_id, messages, conversation } = JSON.parse(line);
  const history = [...(conversation.state.history ?? []), messages.at(-1)];
  const settings = { model, system: INSTRUCTIONS, tools, stopWhen: stepCountIs(5) };
  const result = await run({ ...settings, messages: history });
  history.push(...(await result.responseMessages));
  console.log(JSON.stringify({ request_id, text: await result.text, state: { history } }));
}
