// A `command` agent that returns its SDK's messages in the form that its argument names.
import { createInterface } from "node:readline";
import { openai } from "@ai-sdk/openai";
import { LegacyOpenTelemetry, OpenTelemetry } from "@ai-sdk/otel";
import { context, propagation } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import { generateText, readUIMessageStream, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const form = process.argv[2];
const model = openai.chat("gpt-4o");
const refund = tool({
  inputSchema: z.object({ order: z.string() }),
  needsApproval: form === "approval",
  execute: async () => "It is refunded",
});
const settings = { model, tools: { refund }, stopWhen: stepCountIs(3) };

if (process.env.OTEL_EXPORTER_OTLP_ENDPOINT) {
  const spanProcessors = [new BatchSpanProcessor(new OTLPTraceExporter())];
  new NodeTracerProvider({ spanProcessors }).register();
}

async function traced(Integration, prompt) {
  const telemetry = { integrations: [new Integration()] };
  return { text: (await generateText({ ...settings, prompt, telemetry })).text };
}

const REPLIES = {
  async text(prompt) {
    return { text: (await generateText({ ...settings, prompt })).text };
  },
  async messages(prompt) {
    return { messages: (await generateText({ ...settings, prompt })).responseMessages };
  },
  async ui(prompt) {
    const stream = streamText({ ...settings, prompt }).toUIMessageStream();
    let last;
    for await (last of readUIMessageStream({ stream }));
    return { messages: [last] };
  },
  async mastra(prompt) {
    const { Agent } = await import("@mastra/core/agent");
    const agent = new Agent({ id: "shop", name: "shop", instructions: "Help.", ...settings });
    return { messages: (await agent.generate(prompt)).messages };
  },
  // Returns only text, and holds each refund until the user says yes.
  async approval(prompt, { history = [], approvalId }) {
    const answer = { type: "tool-approval-response", approvalId, approved: prompt === "Yes." };
    history.push(approvalId ? { role: "tool", content: [answer] } : { role: "user", content: prompt });
    const result = await generateText({ ...settings, messages: history });
    history.push(...result.responseMessages);
    const held = result.content.find((part) => part.type === "tool-approval-request");
    return { text: held ? "Shall I?" : result.text, state: { history, approvalId: held?.approvalId } };
  },
  spans: (prompt) => traced(OpenTelemetry, prompt),
  legacy_spans: (prompt) => traced(LegacyOpenTelemetry, prompt),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { request_id, messages, conversation } = JSON.parse(line);
  const within = propagation.extract(context.active(), conversation);
  const reply = await context.with(within, () =>
    REPLIES[form](messages.at(-1).content, conversation.state),
  );
  console.log(JSON.stringify({ request_id, ...reply }));
}
