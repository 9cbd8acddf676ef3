// The grid, its filters and search, the address of the open turn, and the keyboard.

// Rows are drawn a page at a time, so that a large report opens as fast as a small one.
const PAGE = 150;
const RANKS = Object.keys(STANDINGS);
const UNCHANGED = new Set(["passed", "skipped", "still_failing", "known_failure"]);
const [grid, detail, search, earlier, more, count] = ["grid", "detail", "search", "earlier", "more", "count"].map(
  (id) => document.getElementById(id),
);

const rank = (turn) => RANKS.indexOf(turn.standing);
const mostUrgent = (turns) => turns.reduce((best, turn) => (rank(turn) < rank(best) ? turn : best));
const conversations = data.cases
  .map((conversation) => ({ ...conversation, rank: rank(mostUrgent(conversation.turns)) }))
  .sort((a, b) => a.rank - b.rank);
const byName = new Map(conversations.map((conversation) => [conversation.name, conversation]));

const filters = new Set();
let terms = [];
let listed = conversations;
let open = null;
// The place in `listed` of the grid's first row.
let first = 0;

const hasTerms = (conversation, turn) =>
  terms.every((term) => (turn.text ??= searchText(conversation, turn)).includes(term));

function matches(conversation, turn) {
  if (filters.size && !standingsOf(turn).some((standing) => filters.has(standing))) return false;
  return hasTerms(conversation, turn);
}

// Says how many conversations the search found that the filters hide, if there are any.
function hiddenByFilters() {
  if (!filters.size || !terms.length) return null;
  const found = conversations.filter((each) => each.turns.some((turn) => hasTerms(each, turn)));
  const hidden = found.length - listed.length;
  const names = [...filters].map((standing) => `“${STANDINGS[standing].label}”`).join(", ");
  const subject = filters.size > 1 ? `The filters ${names} hide` : `The filter ${names} hides`;
  return hidden ? `${subject} ${counted(hidden, "matching conversation")}.` : null;
}

function nothingToShow() {
  if (!conversations.length) return "This run has no conversations.";
  const hidden = hiddenByFilters();
  const onclick = () => {
    filters.clear();
    refilter();
  };
  return hidden ? [hidden, " ", element("button", { type: "button", onclick }, "Search without filters")] : "Nothing matches.";
}

const matching = (conversation) => conversation.turns.filter((turn) => matches(conversation, turn));

function gridRow(conversation) {
  const cells = conversation.turns.map((turn) => {
    const name = `Turn ${turn.number}: ${STANDINGS[turn.standing].label}`;
    return element(
      "a",
      {
        class: `cell ${turn.standing}${matches(conversation, turn) ? "" : " faded"}`,
        href: addressOf(conversation, turn),
        title: name,
        "aria-label": `${conversation.name}, ${name}`,
        tabindex: -1,
      },
      STANDINGS[turn.standing].mark,
    );
  });
  const href = addressOf(conversation, mostUrgent(matching(conversation)));
  return element(
    "div",
    { class: "row" },
    element("a", { class: "name", href, title: conversation.name, tabindex: -1 }, shortName(conversation.name)),
    element("span", { class: "cells" }, cells),
  );
}

const drawnTo = () => first + grid.childElementCount;

function drawRows(end) {
  const rows = document.createDocumentFragment();
  for (const conversation of listed.slice(drawnTo(), end)) {
    rows.append(gridRow(conversation));
  }
  grid.append(rows);
  more.hidden = drawnTo() >= listed.length;
}

function drawFrom(place, end) {
  first = Math.max(0, place);
  earlier.hidden = !first;
  grid.replaceChildren();
  drawRows(end);
}

// The open turn's cell is the grid's one stop for the Tab key.
function markOpenCell() {
  const hadFocus = grid.contains(document.activeElement);
  for (const cell of grid.querySelectorAll('[tabindex="0"]')) {
    cell.removeAttribute("aria-current");
    cell.tabIndex = -1;
  }
  const place = listed.indexOf(open?.conversation);
  if (place < 0) return grid.querySelector(".cell")?.setAttribute("tabindex", 0);
  if (place < first || place > drawnTo() + PAGE) drawFrom(place - PAGE / 2, place);
  drawRows(place + PAGE);
  const cell = grid.children[place - first].lastChild.children[open.conversation.turns.indexOf(open.turn)];
  cell.setAttribute("aria-current", "true");
  cell.tabIndex = 0;
  if (hadFocus) cell.focus({ preventScroll: true });
  reveal(cell, grid.parentNode, 44);
}

// Scrolls that one box, where `scrollIntoView` would move the page too.
function reveal(node, box, margin) {
  const [inner, outer] = [node.getBoundingClientRect(), box.getBoundingClientRect()];
  const above = inner.top - outer.top - margin;
  const below = inner.bottom - outer.bottom + 16;
  box.scrollTop += above < 0 ? above : Math.max(0, Math.min(above, below));
}

function show(conversation, turn) {
  open = conversation ? { conversation, turn } : null;
  if (!open) return detail.replaceChildren(element("p", { class: "empty" }, nothingToShow()));
  const hadFocus = detail.contains(document.activeElement);
  detail.replaceChildren(conversationPanel(conversation, turn));
  if (hadFocus) detail.focus({ preventScroll: true });
  detail.style.setProperty("--heading", `${document.getElementById("heading").offsetHeight}px`);
  reveal(document.getElementById("open-turn"), detail, headingHeight());
  markOpenCell();
}

const headingHeight = () => document.getElementById("heading").offsetHeight + 12;

// In a narrow window the conversation is below the grid, and the page itself must scroll.
const pageScrolls = () => getComputedStyle(detail).overflowY === "visible";

function bringIntoView() {
  const turn = document.getElementById("open-turn");
  if (!turn || !pageScrolls()) return;
  scrollBy(0, turn.getBoundingClientRect().top - headingHeight());
}

// Without a history entry, so that Back does not retrace every key press.
function go(conversation, turn) {
  history.replaceState(null, "", conversation ? addressOf(conversation, turn) : "#");
  show(conversation, turn);
}

function drawGrid() {
  terms = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  listed = conversations.filter((conversation) => matching(conversation).length);
  const query = search.value.trim();
  if (query) listed.sort((a, b) => distance(a, query) - distance(b, query));
  const all = counted(conversations.length, "conversation");
  count.textContent =
    listed.length === conversations.length ? all : `${listed.length.toLocaleString("en")} of ${all}`;
  const hidden = listed.length && hiddenByFilters();
  if (hidden) count.append(`. ${hidden}`);
  for (const button of document.querySelectorAll("#filters button")) {
    button.setAttribute("aria-pressed", filters.has(button.value));
  }
  drawFrom(0, PAGE);
}

function refilter() {
  drawGrid();
  const query = search.value.trim();
  const isBest = () => distance(open.conversation, query) <= distance(listed[0], query);
  if (open && matches(open.conversation, open.turn) && isBest()) markOpenCell();
  else go(listed[0], listed[0] && mostUrgent(matching(listed[0])));
}

function clearFilters() {
  filters.clear();
  search.value = "";
}

function followAddress() {
  const query = new URLSearchParams(location.hash.slice(1));
  const conversation = byName.get(query.get("case"));
  const number = query.get("turn") ?? query.get("removed");
  const turn = conversation?.turns.find(
    (turn) => turn.number === Number(number) && (turn.standing === "removed") === query.has("removed"),
  );
  if (conversation && !listed.includes(conversation)) {
    clearFilters();
    drawGrid();
  }
  const shown = conversation ?? listed[0];
  show(shown, turn ?? (shown && mostUrgent(matching(shown))));
  if (query.has("case") && !turn && (!conversation || number !== null)) {
    const what = conversation ? "turn" : "conversation";
    const caution = element("p", { class: "caution" }, `The linked ${what} is not in this report.`);
    (document.getElementById("open-turn") ?? detail).prepend(caution);
  }
  if (query.has("case")) bringIntoView();
}

// A link to the address that the page already has raises no `hashchange`.
function onClick(event) {
  const link = event.target.closest('a[href^="#"]');
  const isPlain = !(event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey);
  // After a click the reader is reading, so the arrows must scroll. A key's "click" has no count.
  if (isPlain && link && event.detail) detail.focus({ preventScroll: true });
  if (isPlain && link?.href === location.href) {
    event.preventDefault();
    followAddress();
  }
}

function move(rows, columns) {
  const conversation = listed[listed.indexOf(open?.conversation) + rows];
  if (!conversation) return;
  const column = open.conversation.turns.indexOf(open.turn) + columns;
  go(conversation, conversation.turns[Math.max(0, Math.min(column, conversation.turns.length - 1))]);
  bringIntoView();
}

function step(direction) {
  const narrowed = filters.size || terms.length;
  const stops = listed.flatMap((conversation) =>
    conversation.turns
      .filter(
        (turn) =>
          turn === open.turn ||
          (narrowed ? matches(conversation, turn) : !UNCHANGED.has(turn.standing)),
      )
      .map((turn) => [conversation, turn]),
  );
  const next = stops[stops.findIndex(([, turn]) => turn === open.turn) + direction];
  if (next) go(...next);
  bringIntoView();
}

// Pixels that an arrow key scrolls.
const LINE = 40;
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const { key, target } = event;
  if (key === "Escape") {
    clearFilters();
    refilter();
  } else if (target === search) {
    if (key !== "Enter" && key !== "ArrowDown") return;
    grid.querySelector('[tabindex="0"]')?.focus();
    bringIntoView();
  } else if (key === "/") search.focus();
  else if (key === "n" || key === "p") step(key === "n" ? 1 : -1);
  else if (key === "Enter" && target.hasAttribute("aria-current")) {
    detail.focus({ preventScroll: true });
    bringIntoView();
  } else if (key in ARROWS && grid.contains(target)) move(...ARROWS[key]);
  else if (key in ARROWS && (target === document.body || target === detail)) {
    const [rows, columns] = ARROWS[key];
    if (columns) move(0, columns);
    else (pageScrolls() ? window : detail).scrollBy(0, rows * LINE);
  } else return;
  event.preventDefault();
}

function drawFilters() {
  const totals = {};
  for (const { turns } of conversations) {
    for (const standing of turns.flatMap(standingsOf)) totals[standing] = (totals[standing] ?? 0) + 1;
  }
  const buttons = RANKS.filter((standing) => totals[standing]).map((standing) => {
    const onclick = () => {
      if (!filters.delete(standing)) filters.add(standing);
      refilter();
    };
    return element(
      "button",
      { type: "button", value: standing, title: counted(totals[standing], "turn"), onclick },
      badge(standing),
      STANDINGS[standing].label,
      element("b", null, totals[standing].toLocaleString("en")),
    );
  });
  document.getElementById("filters").append(...buttons);
}

function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
}

async function copyCommand({ target }) {
  const command = document.getElementById("command");
  if (await copy(command.textContent)) target.textContent = "Copied";
  else getSelection().selectAllChildren(command);
}

const drawMore = () => drawRows(drawnTo() + PAGE);
const longest = conversations.reduce((most, { turns }) => Math.max(most, turns.length), 1);
grid.style.setProperty("--turns", longest);
drawFilters();
drawGrid();
followAddress();
addEventListener("hashchange", followAddress);
addEventListener("click", onClick);
addEventListener("keydown", onKey);
search.addEventListener("input", refilter);
earlier.addEventListener("click", () => {
  grid.prepend(...listed.slice(Math.max(0, first - PAGE), first).map(gridRow));
  first = Math.max(0, first - PAGE);
  earlier.hidden = !first;
});
more.addEventListener("click", drawMore);
new IntersectionObserver(([entry]) => entry.isIntersecting && drawMore()).observe(more);
document.getElementById("theme").addEventListener("click", switchTheme);
document.getElementById("copy")?.addEventListener("click", copyCommand);
