// Opens a run of the chart, or one turn's cell, in a panel under it. The page holds all the text.

// A run in which thousands of turns failed would take long to draw.
const MOST_TURNS = 50;
const [panel, shown, earlier, later, runs] = ["panel", "shown", "earlier", "later", "runs"].map((id) =>
  document.getElementById(id),
);
let chosen = null;

const copyOf = (id) => document.getElementById(id).content.cloneNode(true);

function withText(tag, text) {
  const node = document.createElement(tag);
  node.textContent = text;
  return node;
}

// A button's title is the run's name, a colon, and what happened.
const outcomeOf = (button) => button.title.slice(runs.children[button.dataset.run].dataset.name.length + 2);

function turnDetails(cell) {
  const name = cell.closest(".record").querySelector(".name").textContent;
  const heading = withText("h3", `${name}: ${outcomeOf(cell)}`);
  return cell.matches(".passed") ? [heading] : [heading, copyOf(`reply-${cell.dataset.reply ?? "gone"}`)];
}

function runDetails(button) {
  const inRun = (kind) => [...document.querySelectorAll(`.cell.${kind}[data-run="${button.dataset.run}"]`)];
  const cells = ["failed", "flaky", "skipped"].flatMap(inRun);
  // What did not fail in the run before comes first, since this run's commit may be its cause.
  const isOld = (cell) => cell.matches(".skipped") || cell.previousElementSibling?.matches(".failed") === true;
  cells.sort((a, b) => isOld(a) - isOld(b));
  const summary = outcomeOf(button);
  return [
    withText("b", summary[0].toUpperCase() + summary.slice(1)),
    ...cells.slice(0, MOST_TURNS).flatMap(turnDetails),
    ...(cells.length > MOST_TURNS ? [withText("p", `These are the first ${MOST_TURNS}. The rest are in the lists below.`)] : []),
  ];
}

function choose(button) {
  const top = button?.getBoundingClientRect().top;
  chosen?.removeAttribute("aria-current");
  chosen = button;
  panel.hidden = !button;
  if (!button) return;
  button.setAttribute("aria-current", "true");
  // Each row is one stop for the Tab key.
  for (const other of button.parentNode.children) other.tabIndex = other === button ? 0 : -1;
  const details = button.parentNode === runs ? runDetails(button) : turnDetails(button);
  shown.replaceChildren(copyOf(`run-${button.dataset.run}`), ...details);
  earlier.disabled = !button.previousElementSibling;
  later.disabled = !button.nextElementSibling;
  const record = button.closest(".record");
  if (panel.parentNode !== record) record.append(panel);
  // The panel may have left a place above, which must not move the button from under the finger.
  scrollBy(0, button.getBoundingClientRect().top - top);
}

function moveTo(button) {
  if (!button) return;
  choose(button);
  button.focus();
}

// The cell of the same run in the next row that is open, or the nearest that this row has.
function across(button, direction) {
  const rows = [runs, ...document.querySelectorAll("details[open] .cells")];
  const row = rows[rows.indexOf(button.parentNode) + direction];
  return row && (row.querySelector(`[data-run="${button.dataset.run}"]`) ?? row.firstElementChild);
}

const MOVES = {
  ArrowLeft: (button) => button.previousElementSibling,
  ArrowRight: (button) => button.nextElementSibling,
  ArrowUp: (button) => across(button, -1),
  ArrowDown: (button) => across(button, 1),
  Home: (button) => button.parentNode.firstElementChild,
  End: (button) => button.parentNode.lastElementChild,
};

function closePanel() {
  chosen?.focus();
  choose(null);
}

addEventListener("click", ({ target }) => {
  if (target.matches("[data-run]")) choose(target === chosen ? null : target);
});
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape") closePanel();
  else if (event.key in MOVES && event.target.matches("[data-run]")) {
    event.preventDefault();
    moveTo(MOVES[event.key](event.target));
  }
});
earlier.addEventListener("click", () => choose(chosen.previousElementSibling));
later.addEventListener("click", () => choose(chosen.nextElementSibling));
document.getElementById("close").addEventListener("click", closePanel);
