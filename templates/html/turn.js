// The chosen conversation: one turn open, with its two sides, and the others on a line each.

const LONG_RESULT = 120;

function trialAt(side, place) {
  const [number, reply, milliseconds, tokens, confirming] = side.trials[place];
  return { number, milliseconds, tokens, confirming, ...data.replies[reply] };
}

function callBox(call, other, compared) {
  const result = call.result ?? "";
  return element(
    "div",
    { class: "call" },
    markedCall(call, other, compared),
    call.error && element("div", { class: "result bad" }, `failed: ${call.error}`),
    result.length > LONG_RESULT
      ? element("details", { class: "result" }, element("summary", null, "result"), result)
      : result && element("div", { class: "result" }, "→ ", markedWords(result, other?.result)),
  );
}

function exchangeBoxes(trial, other) {
  const exchanges = trial.exchanges ?? [];
  const theirs = other?.exchanges ?? [];
  const calls = exchanges.flatMap((exchange) => exchange.calls ?? []);
  const partners = counterparts(calls, theirs.flatMap((exchange) => exchange.calls ?? []));
  let next = 0;
  return exchanges.map((exchange, place) => {
    // Paired from the end, so that the final replies meet when one side asked a question first.
    const opposite = theirs[theirs.length - exchanges.length + place];
    const words = markedWords(exchange.response, opposite?.response ?? (theirs.length ? "" : undefined));
    return [
      exchange.input && element("p", { class: "said user" }, element("b", null, "User "), exchange.input),
      (exchange.calls ?? []).map((call) => callBox(call, partners[next++], theirs.length > 0)),
      element(
        "p",
        { class: "said" },
        exchange.response ? words : element("i", null, "no text"),
        exchange.asks && element("span", { class: "tag" }, "asks"),
      ),
    ];
  });
}

function checkItem(check) {
  const [mark, tone] = { true: ["✓", "good"], false: ["✕", "bad"] }[check.passed] ?? ["·", ""];
  return element(
    "li",
    null,
    element("span", { class: `sign ${tone}` }, mark),
    element(
      "span",
      null,
      element("b", null, check.name),
      check.score && ` ${check.score}`,
      check.reason && element("span", { class: "quiet" }, " · ", sentence(check.reason)),
      check.details &&
        element("details", { class: "result" }, element("summary", null, "details"), check.details),
    ),
  );
}

function trialButtons(key, side, chosen, choose) {
  if (side.trials.length < 2) return null;
  const buttons = side.trials.map((_, place) => {
    const { number, outcome, confirming } = trialAt(side, place);
    const name = `${confirming ? "Confirming trial" : "Trial"} ${number}: ${STANDINGS[outcome].label}`;
    return element(
      "button",
      {
        type: "button",
        id: `${key}-trial-${place}`,
        class: `cell ${outcome}${confirming ? " confirming" : ""}`,
        title: name,
        "aria-label": name,
        "aria-pressed": place === chosen,
        onclick: () => choose(key, place),
      },
      STANDINGS[outcome].mark,
    );
  });
  return element("div", { class: "trials", role: "group", "aria-label": "Trials" }, buttons);
}

function sideBox(key, turn, chosen, choose) {
  const side = turn[key];
  const title = element("b", null, data.labels[key]);
  if (!side) {
    const absent = element("p", { class: "quiet" }, "This turn is not there.");
    return element("div", { class: `side ${key}` }, element("h4", null, title), absent);
  }
  const otherKey = key === "head" ? "base" : "head";
  const trial = trialAt(side, chosen[key]);
  const other = turn[otherKey] && trialAt(turn[otherKey], chosen[otherKey]);
  const asides = [
    side.trials.length > 1 && `${trial.confirming ? "confirming " : ""}trial ${trial.number}`,
    trial.milliseconds && `${trial.milliseconds.toLocaleString("en")} ms`,
    trial.tokens && counted(trial.tokens, "token"),
  ];
  return element(
    "div",
    { class: `side ${key}` },
    element(
      "h4",
      null,
      title,
      side.rate && ` passed ${side.rate}`,
      element("span", { class: "quiet" }, asides.filter(Boolean).join(" · ")),
    ),
    trialButtons(key, side, chosen[key], choose),
    exchangeBoxes(trial, other),
    trial.fault && element("p", { class: "bad" }, sentence(trial.fault)),
    trial.traceback && element("pre", null, trial.traceback),
    element("ul", { class: "checks" }, (trial.checks ?? []).map(checkItem)),
  );
}

function sides(turn) {
  const keys = data.labels.base === null ? ["head"] : ["base", "head"];
  const chosen = { base: turn.base?.shown, head: turn.head?.shown };
  const box = element("div", { class: "sides" });
  const draw = () => box.replaceChildren(...keys.map((key) => sideBox(key, turn, chosen, choose)));
  function choose(key, place) {
    chosen[key] = place;
    draw();
    document.getElementById(`${key}-trial-${place}`).focus();
  }
  draw();
  return box;
}

function labelled(label, now, before) {
  if (now === undefined) return null;
  const edited = before !== undefined && before !== now;
  return [
    element("dt", null, label),
    element(
      "dd",
      null,
      markedWords(now, before),
      edited && element("div", { class: "quiet" }, `on ${data.labels.base}: ${before}`),
    ),
  ];
}

function openTurn(conversation, turn) {
  const side = turn.head ?? turn.base;
  const cause = turn.follows && conversation.turns[turn.follows - 1];
  return element(
    "article",
    { class: "turn", id: "open-turn" },
    element(
      "h3",
      null,
      badge(turn.standing),
      `Turn ${turn.number}`,
      element("span", { class: "standing" }, STANDINGS[turn.standing].label),
      cause && element("a", { href: addressOf(conversation, cause) }, `follows turn ${turn.follows}`),
      element("a", { class: "link", href: addressOf(conversation, turn) }, "Link to this turn"),
    ),
    turn.causes &&
      element(
        "ul",
        { class: `causes of-${turn.standing}` },
        turn.causes.map((pieces) => element("li", null, sentence(pieces))),
      ),
    element(
      "dl",
      null,
      labelled("User", side?.input, turn.base?.input),
      labelled("Expected", side?.expected, turn.base?.expected),
    ),
    sides(turn),
  );
}

function closedTurn(conversation, turn) {
  const side = turn.head ?? turn.base;
  const reply = side && trialAt(side, side.shown).exchanges?.at(-1).response;
  return element(
    "a",
    { class: "turn closed", href: addressOf(conversation, turn) },
    badge(turn.standing),
    element("b", null, `Turn ${turn.number}`),
    element("span", { class: "question" }, side?.input.slice(0, 300)),
    element("span", { class: "reply quiet" }, reply && `→ ${reply.slice(0, 300)}`),
  );
}

function conversationPanel(conversation, open) {
  const draw = (turn) => (turn === open ? openTurn : closedTurn)(conversation, turn);
  return element("div", null, element("h2", null, conversation.name), conversation.turns.map(draw));
}
