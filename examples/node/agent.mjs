// A `command` agent: it reads one JSON request a line, and writes one reply to each.
import { createInterface } from "node:readline";

const PRICES = { tea: 3, coffee: 4, cake: 5 };

// Put your own agent here. `messages` is the history in OpenAI form.
async function reply(messages, conversation) {
  const said = messages.at(-1).content.toLowerCase();
  const basket = conversation.state.basket ?? [];
  const items = Object.keys(PRICES).filter((item) => said.includes(item));

  if (items.length > 0) {
    return {
      text: `Added ${items.join(" and ")}.`,
      tool_calls: items.map((item) => ({ name: "add_to_basket", args: { item }, result: "ok" })),
      // Comes back as `conversation.state` with the next message.
      state: { basket: [...basket, ...items] },
    };
  }
  if (said.includes("total")) {
    return { text: `The total is $${basket.reduce((sum, item) => sum + PRICES[item], 0)}.` };
  }
  return { text: "What would you like to order?" };
}

for await (const line of createInterface({ input: process.stdin })) {
  const { request_id, messages, conversation } = JSON.parse(line);
  const answer = await reply(messages, conversation).catch((error) => ({
    // With a status such as 429 or 503 the turn is an outage, not a regression.
    error: { message: String(error), status_code: error.status, stack: error.stack },
  }));
  console.log(JSON.stringify({ request_id, ...answer }));
}
