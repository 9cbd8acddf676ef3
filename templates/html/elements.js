// Everything on the page is made here, from text nodes: no data is ever parsed as HTML.

const data = JSON.parse(document.getElementById("data").textContent);

// Most urgent first. Each has a mark as well as a colour.
const STANDINGS = {
  newly_failing: { mark: "✕", label: "Newly failing" },
  failed: { mark: "✕", label: "Failing" },
  mixed: { mark: "~", label: "Failing in some trials" },
  suspect: { mark: "!", label: "May be broken" },
  errored: { mark: "?", label: "Not graded" },
  fails_on_base: { mark: "≡", label: "Failing on the base too" },
  flaky: { mark: "~", label: "Flaky" },
  passes_again: { mark: "↑", label: "Passing again" },
  fixed: { mark: "↑", label: "Fixed" },
  score_drop: { mark: "↓", label: "Passing with changes" },
  edited: { mark: "✎", label: "Edited" },
  added: { mark: "+", label: "Added" },
  removed: { mark: "−", label: "Removed" },
  known_failure: { mark: "K", label: "Known to fail" },
  still_failing: { mark: "=", label: "Still failing" },
  skipped: { mark: "·", label: "Not reached" },
  passed: { mark: "✓", label: "Passing" },
};

const standingsOf = (turn) => [turn.standing, ...(turn.also ?? [])];

function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== undefined) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

// Words and values by turns.
function sentence(pieces) {
  return (pieces ?? []).map((text, place) => (place % 2 ? element("code", null, text) : text));
}

function badge(standing) {
  return element("span", { class: `cell ${standing}`, "aria-hidden": "true" }, STANDINGS[standing].mark);
}

function addressOf(conversation, turn) {
  const key = turn.standing === "removed" ? "removed" : "turn";
  return `#${new URLSearchParams({ case: conversation.name, [key]: turn.number })}`;
}

// Browsers refuse the clipboard to a page that plain HTTP served. The older command works there.
async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    const fill = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", fill, { once: true });
    const copied = document.execCommand("copy");
    document.removeEventListener("copy", fill);
    return copied;
  }
}

// Similar names differ as often at their ends as at their starts.
function shortName(name) {
  const letters = [...name];
  return letters.length > 120 ? `${letters.slice(0, 60).join("")} … ${letters.slice(-55).join("")}` : name;
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
