// The chosen conversation: one turn open, with its two sides, and the others on a line each.

const LONG_RESULT = 120;
// A side with more characters than this may not fit a phone's screen along with the other.
const LONG_SIDE = 500;

const PURPOSES = ["Trial", "Confirming trial", "Control trial"];

function trialAt(side, place) {
  const [number, reply, milliseconds, tokens, purpose, cost] = side.trials[place];
  const name = `${PURPOSES[purpose]} ${number}`;
  return { name, milliseconds, tokens, purpose, cost, ...data.replies[reply] };
}

const tag = (text) => text && element("span", { class: "tag" }, text);
const folded = (title, ...inside) =>
  element("details", { class: "result" }, element("summary", null, title), inside);

function resultBoxes({ result, digest }, other) {
  if (!result) return null;
  const marked = () => markedWords(result, other?.result);
  if (result.length <= LONG_RESULT) return element("div", { class: "result" }, "→ ", marked());
  if (other?.result === undefined || other.result === result) {
    const differs = other?.result !== undefined && other.digest !== digest;
    return folded(["result", differs && [" ", element("mark", null, "differs in the part that is cut")]], result);
  }
  return [
    element("div", { class: "result" }, "→ ", aroundMarks(marked())),
    folded("whole result", marked()),
  ];
}

// Where one side failed, the same call in another exchange may be the very fault, such as acting too soon.
function callBox(call, other, { compared, hasFailure, otherLabel }) {
  const hasMoved = hasFailure && other !== undefined && other.exchange !== call.exchange;
  return element(
    "div",
    { class: "call" },
    markedCall(call, other, hasMoved || (compared && !other)),
    tag(call.agent),
    tag(hasMoved && `${otherLabel}: in exchange ${other.exchange + 1}`),
    call.error && element("div", { class: "result bad" }, `failed: ${call.error}`),
    resultBoxes(call, other),
  );
}

const isLong = (trial) => trial?.exchanges?.length > 1;

const callsIn = (exchanges) =>
  exchanges.flatMap(({ calls }, exchange) => (calls ?? []).map((call) => ({ ...call, exchange })));

function exchangeBoxes(trial, other, otherLabel) {
  const exchanges = trial.exchanges ?? [];
  const theirs = other?.exchanges ?? [];
  const calls = callsIn(exchanges);
  const partners = counterparts(calls, callsIn(theirs));
  const hasFailure = [trial.outcome, other?.outcome].includes("failed");
  const context = { compared: theirs.length > 0, hasFailure, otherLabel };
  let next = 0;
  return exchanges.map((exchange, place) => {
    // Where only one side asked first, the final replies meet.
    const facing = theirs[isLong(trial) && isLong(other) ? place : theirs.length - exchanges.length + place];
    const words = markedWords(exchange.response, facing?.response ?? (theirs.length ? "" : undefined));
    const number = `Exchange ${place + 1}${exchange.wrong ? " ✕ went wrong here" : ""}`;
    return element(
      "div",
      { class: `part${isLong(trial) ? " exchange" : ""}${exchange.wrong ? " wrong" : ""}` },
      isLong(trial) && element("p", { class: "number" }, number),
      exchange.input && element("p", { class: "said user" }, element("b", null, "User "), exchange.input),
      (exchange.calls ?? []).map(() => callBox(calls[next], partners[next++], context)),
      element(
        "p",
        { class: "said" },
        exchange.response ? words : element("i", null, "no text"),
        tag(exchange.asks && "asks"),
        tag(exchange.agent),
      ),
    );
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
      check.details && folded("details", check.details),
    ),
  );
}

function trialButtons(key, side, chosen, choose) {
  if (side.trials.length < 2) return null;
  const buttons = side.trials.map((_, place) => {
    const { outcome, purpose, ...trial } = trialAt(side, place);
    const name = `${trial.name}: ${STANDINGS[outcome].label}`;
    const button = element(
      "button",
      {
        type: "button",
        id: `${key}-trial-${place}`,
        class: `cell ${outcome}${purpose ? " confirming" : ""}`,
        title: name,
        "aria-label": name,
        "aria-pressed": place === chosen,
        onclick: () => choose(key, place),
      },
      STANDINGS[outcome].mark,
    );
    return [place === side.firstControl && element("span", { class: "quiet" }, "now:"), button];
  });
  return element("div", { class: "trials", role: "group", "aria-label": "Trials" }, buttons);
}

// The base's stored trials, followed by those that its own agent ran beside this run.
function baseSide({ base, control, standing }) {
  if (!control) return base;
  const firstControl = base?.trials.length ?? 0;
  const trials = [...(base?.trials ?? []), ...control.trials];
  const failed = trials.findIndex(
    ([, reply], place) => place >= firstControl && data.replies[reply].outcome === "failed",
  );
  const shown = standing === "fails_on_base" && failed >= 0 ? failed : (base?.shown ?? 0);
  return { rate: base?.rate, now: control.rate, trials, shown, firstControl };
}

function sideHeading(key, side, trial, turn) {
  const asides = [
    side.trials.length > 1 && trial.name.toLowerCase(),
    trial.milliseconds && `${trial.milliseconds.toLocaleString("en")} ms`,
    trial.tokens && counted(trial.tokens, "token"),
    trial.cost,
  ];
  const rates = [
    side.rate && `${side.rate}${key === "base" && turn.retested ? " before the test changed" : ""}`,
    side.now && `${side.now} now`,
  ].filter(Boolean);
  return element(
    "h4",
    null,
    element("b", null, data.labels[key]),
    rates.length > 0 && ` passed ${rates.join(", and ")}`,
    element("span", { class: "quiet" }, asides.filter(Boolean).join(" · ")),
  );
}

function sideEnding(trial, other, isOutdated) {
  return element(
    "div",
    { class: "part" },
    trial.fault && element("p", { class: "bad" }, sentence(trial.fault)),
    trial.traceback && element("pre", null, trial.traceback),
    trial.state &&
      element("div", { class: "call" }, "State afterwards", resultBoxes({ result: trial.state }, other && { result: other.state })),
    trial.printed &&
      element("details", { open: "" }, element("summary", null, "Printed"), element("pre", null, trial.printed)),
    element(
      "ul",
      { class: "checks" },
      isOutdated && element("li", { class: "quiet" }, "By the test as it was then:"),
      (trial.checks ?? []).map(checkItem),
    ),
  );
}

const opposite = (key) => (key === "head" ? "base" : "head");
const sideName = (key) => shortName(data.labels[key] ?? "");

function sides(turn) {
  const keys = data.labels.base === null ? ["head"] : ["base", "head"];
  const both = { base: baseSide(turn), head: turn.head };
  const chosen = { base: both.base?.shown, head: both.head?.shown };
  const box = element("div", { class: "sides" });
  const shownTrial = (key) => both[key] && trialAt(both[key], chosen[key]);

  function sideBox(key, rows) {
    const trial = shownTrial(key);
    if (!trial) {
      const title = element("h4", null, element("b", null, data.labels[key]));
      return element("div", { class: `side ${key}` }, title, element("p", { class: "quiet" }, "This turn is not there."));
    }
    const other = shownTrial(opposite(key));
    const exchanges = exchangeBoxes(trial, other, sideName(opposite(key)));
    const heading = [sideHeading(key, both[key], trial, turn), trialButtons(key, both[key], chosen[key], choose)];
    return element(
      "div",
      { class: `side ${key}` },
      element("div", { class: "part" }, heading),
      Array.from({ length: rows }, (_, place) => exchanges[place] ?? element("div")),
      sideEnding(trial, other, key === "base" && turn.retested && trial.purpose < 2),
    );
  }
  // In a narrow window a long turn's parts alternate, so each says whose it is and leads to the other's.
  function alternate() {
    const parts = Object.fromEntries(keys.map((key) => [key, [...box.querySelector(`.${key}`).children]]));
    for (const key of keys) {
      parts[key].forEach((part, row) => {
        part.style.setProperty("--row", row);
        if (!row || !part.textContent) return;
        const theirs = parts[opposite(key)][row];
        const onclick = () => theirs.scrollIntoView();
        const arrow = key === "base" ? "↓" : "↑";
        const leadsOn = theirs.querySelector(".said") && part.textContent.length + theirs.textContent.length > LONG_SIDE;
        const jump = leadsOn && element("button", { type: "button", onclick }, `${arrow} ${sideName(opposite(key))}`);
        part.prepend(element("p", { class: "whose" }, element("b", null, sideName(key)), jump));
      });
    }
  }
  // Each exchange stands level with the other side's.
  function draw() {
    const rows = Math.max(...keys.map((key) => shownTrial(key)?.exchanges?.length ?? 0));
    box.classList.toggle("aligned", rows > 1);
    box.style.setProperty("--rows", rows + 2);
    box.replaceChildren(...keys.map((key) => sideBox(key, rows)));
    const hasBoth = keys.filter(shownTrial).length === 2;
    const isLengthy = hasBoth && (rows > 1 || [...box.children].some((side) => side.textContent.length > LONG_SIDE));
    box.classList.toggle("long", isLengthy);
    if (isLengthy) alternate();
  }
  function choose(key, place) {
    chosen[key] = place;
    draw();
    document.getElementById(`${key}-trial-${place}`).focus();
  }
  draw();
  return box;
}

function record(history) {
  if (!(history?.length > 1)) return null;
  const cells = history.map(([commit, passes, trials]) => {
    const standing = !trials ? "skipped" : passes === trials ? "passed" : passes ? "flaky" : "failed";
    const title = `${commit ?? "A run"}: passed ${passes}/${trials}`;
    return element("span", { class: `cell ${standing}`, title }, STANDINGS[standing].mark);
  });
  return [element("dt", null, `On ${shortName(data.labels.base)}`), element("dd", { class: "cells record" }, cells)];
}

async function copyLink(event) {
  event.preventDefault();
  const link = event.currentTarget;
  history.replaceState(null, "", link.href);
  link.textContent = (await copy(link.href)) ? "Link copied" : "The link is in the address bar";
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
  const shown = turn.head && trialAt(turn.head, turn.head.shown);
  const wrong = shown?.exchanges?.findIndex((exchange) => exchange.wrong) ?? -1;
  const showWrong = () => document.querySelector(".head .wrong")?.scrollIntoView({ block: "center" });
  const cause = turn.follows && conversation.turns[turn.follows - 1];
  return element(
    "article",
    { class: "turn", id: "open-turn" },
    element(
      "h3",
      null,
      badge(turn.standing),
      `Turn ${turn.number}`,
      element("span", { class: "standing" }, standingsOf(turn).map((each) => STANDINGS[each].label).join(" · ")),
      cause && element("a", { href: addressOf(conversation, cause) }, `follows turn ${turn.follows}`),
      wrong >= 0 && element("button", { type: "button", onclick: showWrong }, `↓ exchange ${wrong + 1}`),
      element("a", { class: "link", href: addressOf(conversation, turn), onclick: copyLink }, "Link to this turn"),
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
      labelled("Goal", turn.goal),
      !turn.goal && labelled("User", side?.input, turn.base?.input),
      labelled("Expected", side?.expected, turn.base?.expected),
      record(turn.history),
    ),
    sides(turn),
  );
}

function closedTurn(conversation, turn) {
  const side = turn.head ?? turn.base;
  const reply = side && trialAt(side, side.shown).exchanges?.at(-1).response;
  return element(
    "a",
    // The grid's arrows reach these. As stops for Tab they would scroll the open turn away.
    { class: "turn closed", href: addressOf(conversation, turn), tabindex: -1 },
    badge(turn.standing),
    element("b", null, `Turn ${turn.number}`),
    element("span", { class: "question" }, side?.input.slice(0, 300)),
    element("span", { class: "reply quiet" }, reply && `→ ${reply.slice(0, 300)}`),
  );
}

function conversationPanel(conversation, open) {
  const draw = (turn) => (turn === open ? openTurn : closedTurn)(conversation, turn);
  const onclick = () => document.querySelector(".toolbar").scrollIntoView();
  const given = conversation.given?.map(([role, text]) => labelled(role, text));
  return element(
    "div",
    null,
    element(
      "div",
      { id: "heading" },
      element("h2", { tabindex: -1 }, conversation.name),
      element("button", { id: "to-list", type: "button", tabindex: -1, onclick }, "↑ List"),
    ),
    given &&
      element(
        "details",
        { class: "turn" },
        element("summary", null, `Given history: ${counted(given.length, "message")}`),
        element("dl", null, given),
      ),
    conversation.turns.map(draw),
  );
}
