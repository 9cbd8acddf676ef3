// What differs between the two sides: words, calls and arguments.

// A number with its sign is one word, and so is each character of a script without spaces.
const WORD = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]\p{M}*|[-−]?\d+(?:[.,]\d+)*%?|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}])[\p{L}\p{M}\p{N}_])+|\s+|[^]/gu;
const LARGEST_TABLE = 4_000_000;

// For each item of `ours`, its place in `theirs` along a longest common subsequence, or -1.
function align(ours, theirs) {
  const partners = new Array(ours.length).fill(-1);
  let start = 0;
  let [ourEnd, theirEnd] = [ours.length, theirs.length];
  for (; start < ourEnd && start < theirEnd && ours[start] === theirs[start]; start++) {
    partners[start] = start;
  }
  while (ourEnd > start && theirEnd > start && ours[ourEnd - 1] === theirs[theirEnd - 1]) {
    partners[--ourEnd] = --theirEnd;
  }
  const [rows, columns] = [ourEnd - start, theirEnd - start];
  if (rows * columns > LARGEST_TABLE) return partners;
  const width = columns + 1;
  const common = new Uint16Array((rows + 1) * width);
  for (let i = rows - 1; i >= 0; i--) {
    for (let j = columns - 1; j >= 0; j--) {
      const here = i * width + j;
      common[here] =
        ours[start + i] === theirs[start + j]
          ? common[here + width + 1] + 1
          : Math.max(common[here + width], common[here + 1]);
    }
  }
  for (let i = 0, j = 0; i < rows && j < columns; ) {
    if (ours[start + i] === theirs[start + j]) partners[start + i++] = start + j++;
    else if (common[(i + 1) * width + j] >= common[i * width + j + 1]) i++;
    else j++;
  }
  return partners;
}

// `text`, with the words that `other` lacks marked. With no `other`, nothing is.
function markedWords(text, other) {
  if (other === undefined || other === text) return [text];
  const words = text.match(WORD) ?? [];
  const partners = align(words, other.match(WORD) ?? []);
  const runs = [];
  words.forEach((word, place) => {
    // A space between two changed words joins them into one mark.
    const changed = word.trim()
      ? partners[place] < 0
      : partners[place - 1] < 0 && partners[place + 1] < 0;
    if (runs.at(-1)?.changed === changed) runs.at(-1).text += word;
    else runs.push({ changed, text: word });
  });
  return runs.map((run) => (run.changed ? element("mark", null, run.text) : run.text));
}

// For each call, its counterpart: an equal call if there is one, or else one of the same name.
// One of the same exchange comes first.
function counterparts(calls, others) {
  const key = (...fields) => (call) => JSON.stringify(fields.map((field) => call[field]));
  const exact = key("name", "args", "exchange");
  const partners = align(calls.map(exact), others.map(exact));
  const taken = new Set(partners);
  for (const looser of [exact, key("name", "args"), key("name", "exchange"), key("name")]) {
    const keys = others.map(looser);
    calls.map(looser).forEach((wanted, place) => {
      if (partners[place] >= 0) return;
      partners[place] = keys.findIndex((each, index) => each === wanted && !taken.has(index));
      taken.add(partners[place]);
    });
  }
  return partners.map((partner) => others[partner]);
}

function markedCall(call, other, isMarked) {
  const theirs = new Map(other?.args ?? []);
  const args = (call.args ?? []).map(([name, value], place) => [
    place ? ", " : "",
    other && !other.unknown && !theirs.has(name)
      ? element("mark", null, `${name}=${value}`)
      : [`${name}=`, markedWords(value, theirs.get(name))],
  ]);
  const name = element(isMarked ? "mark" : "span", { class: "name" }, call.name);
  return element("code", null, name, "(", call.unknown ? element("i", null, "arguments unknown") : args, ")");
}

// The marks of a long text, with only a little of what lies between them.
function aroundMarks(nodes) {
  const AROUND = 60;
  return nodes.map((node, place) => {
    if (typeof node !== "string" || node.length < 3 * AROUND) return node;
    const [start, end] = [node.slice(0, AROUND), node.slice(-AROUND)];
    return `${place ? start : ""} … ${place < nodes.length - 1 ? end : ""}`.toWellFormed();
  });
}
