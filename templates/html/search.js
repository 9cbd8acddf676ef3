// What a search looks in, and which conversation it means most.

// As every report prints it, and without the quotes that a person leaves out.
function callTexts({ name, args, result, error, agent }) {
  const printed = `${name}(${(args ?? []).map((pair) => pair.join("=")).join(", ")})`;
  return [printed, printed.replaceAll('"', ""), result, error, agent];
}

function searchText(conversation, turn) {
  const texts = [conversation.name, turn.goal, ...(turn.causes ?? []).map((pieces) => pieces.join(""))];
  for (const side of [turn.base, turn.control, turn.head].filter(Boolean)) {
    texts.push(side.input, side.expected);
    for (const reply of new Set(side.trials.map((trial) => data.replies[trial[1]]))) {
      texts.push(reply.fault?.join(""), reply.traceback, reply.printed);
      for (const { input, response, agent, calls } of reply.exchanges ?? []) {
        texts.push(input, response, agent, ...(calls ?? []).flatMap(callTexts));
      }
    }
  }
  return texts.join("\n").toLowerCase();
}

// 0 for the very name, 1 for that name in other letter case, 2 for a part of it, and 3 for the rest.
function distance({ name }, query) {
  if (name === query) return 0;
  const [whole, part] = [name.toLowerCase(), query.toLowerCase()];
  return whole === part ? 1 : whole.includes(part) ? 2 : 3;
}
