const MOST_ROWS = 100;
const showsAll = new Set(); // the grids, by key

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// The URL holds each grid's filter, so that a link shares it and an update keeps it.
function filterOf(grid) {
  const query = new URLSearchParams(location.search);
  return { q: query.get(`q${grid.dataset.suffix}`) ?? "", state: query.get(`state${grid.dataset.suffix}`) ?? "" };
}

function matches(row, words, state) {
  if (!row.dataset.is.includes(state)) return false;
  if (!words.length) return true;
  const evidence = all("pre, .reason, .signature", row).map((each) => each.textContent);
  const text = [row.dataset.name, ...evidence].join(" ").toLowerCase();
  return words.every((word) => text.includes(word));
}

function applyFilter(grid) {
  const { q, state } = filterOf(grid);
  const words = q.toLowerCase().replaceAll("signature:", "").split(/\s+/).filter(Boolean);
  const most = showsAll.has(grid.dataset.suffix) ? Infinity : MOST_ROWS;
  const rows = all(".row", grid);
  let count = 0;
  for (const row of rows) {
    const isMatch = matches(row, words, state);
    if (isMatch) count += 1;
    row.hidden = !isMatch || (count > most && !row.open);
  }
  grid.querySelector("output").textContent = `${count} of ${rows.length} match`;
  grid.querySelector("button").hidden = count <= most;
}

function fillControls(grid) {
  const { q, state } = filterOf(grid);
  const input = grid.querySelector("input");
  const select = grid.querySelector("select");
  // A state that no scenario has any more must match none, and not all.
  if (![...select.options].some((option) => option.value === state)) select.add(new Option(state));
  select.value = state;
  if (input.value !== q) input.value = q;
}

function goToTheMatch() {
  const filtered = all(".grid").find((grid) => Object.values(filterOf(grid)).some(Boolean));
  const isReturn = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
  if (!filtered || isReturn) return;
  const shown = all(".row:not([hidden])", filtered);
  if (shown.length === 1) shown[0].open = true;
  filtered.scrollIntoView();
}

addEventListener("input", ({ target }) => {
  const grid = target.closest(".grid");
  const key = target.name + grid.dataset.suffix;
  const url = new URL(location);
  if (target.value) url.searchParams.set(key, target.value);
  else url.searchParams.delete(key);
  history.replaceState(null, "", url);
  applyFilter(grid);
});

addEventListener("click", ({ target }) => {
  if (!target.matches?.(".grid button")) return;
  const grid = target.closest(".grid");
  showsAll.add(grid.dataset.suffix);
  applyFilter(grid);
});

let openedToPrint = [];
addEventListener("beforeprint", () => {
  openedToPrint = all(".failures details:not([open])");
  openedToPrint.forEach((each) => { each.open = true; });
});
addEventListener("afterprint", () => openedToPrint.forEach((each) => { each.open = false; }));

for (const grid of all(".grid")) {
  fillControls(grid);
  applyFilter(grid);
}
goToTheMatch();
