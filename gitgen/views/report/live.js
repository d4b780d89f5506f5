// The served page asks for itself again, and changes only what differs. It builds on page.js.
const WAIT_SECONDS = 5; // the server holds a request this long, and answers at once if it has news
const PAUSE_MS = 500;
const PATIENCE_MS = 20000;
const GRIDS = /<section class="grid".*?<\/section>/gs; // no job's text can match, since it is escaped
const WHOLE_GRID = ".grid:not([data-later])";
const bar = document.querySelector(".freshness");
let title = document.title;
let version = "";
let contact = null; // the last answer: the server's time, and this browser's two clocks then
let isServerGone = false;
let isAsking = false;
let updateTookMs = 0;

function keyOf(node) {
  return `${node.nodeName} ${node.dataset?.key ?? node.classList?.[0] ?? ""}`;
}

// Make `node` like `wanted`, and keep each descendant that has a counterpart there.
function morph(node, wanted) {
  if (wanted.dataset?.later || node.isEqualNode(wanted)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.nodeValue = wanted.nodeValue;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  morphChildren(node, wanted);
}

function morphChildren(parent, wanted) {
  const spare = new Map();
  for (const child of parent.childNodes) {
    const key = keyOf(child);
    if (!spare.has(key)) spare.set(key, []);
    spare.get(key).push(child);
  }
  const children = [...wanted.childNodes].map((child) => {
    const kept = spare.get(keyOf(child))?.shift();
    if (kept) morph(kept, child);
    return kept ?? child;
  });
  for (const child of [...spare.values()].flat()) child.remove();

  // An element that is moved loses its focus and its scroll position, so text moves around the elements.
  let next = parent.firstChild;
  for (const child of children) {
    if (child.nodeType === Node.ELEMENT_NODE) {
      while (next?.nodeType === Node.TEXT_NODE) next = next.nextSibling;
    }
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

// Open in the fresh page what the reader has open in this one, also where it has moved into a fold.
function carryOpenRows(fresh) {
  const placeOf = (details) => `${details.closest("main").dataset.key} ${details.dataset.key}`;
  const open = new Set(seenOpen().map(placeOf));
  for (const details of all("details", fresh).filter((each) => open.has(placeOf(each)))) {
    details.open = true;
    details.parentElement.closest("details")?.setAttribute("open", "");
  }
}

function seenOpen() {
  return all("details[open]").filter((details) => !details.parentElement.closest("details:not([open])"));
}

function update(text) {
  const began = performance.now();
  const fresh = new DOMParser().parseFromString(text, "text/html");
  carryOpenRows(fresh);
  all(WHOLE_GRID, fresh).forEach(applyFilter);
  // Releases and rows are worst first, so they do move.
  const focused = document.activeElement;
  const boxes = all(".scroll").map((box) => ({ box, left: box.scrollLeft, top: box.scrollTop }));
  morph(document.querySelector(".report"), fresh.querySelector(".report"));
  all(WHOLE_GRID).forEach(fillControls);
  focused.focus({ preventScroll: true });
  for (const { box, left, top } of boxes) {
    if (!box.scrollLeft && !box.scrollTop) box.scrollTo(left, top);
  }
  title = fresh.title;
  updateTookMs = performance.now() - began;
}

// A grid of thousands of rows takes a second, so the verdicts and the failures around it are drawn first.
async function updateInTwoSteps(text) {
  update(text.replace(GRIDS, '<section class="grid" data-later="yes"></section>'));
  await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  update(text);
}

async function ask() {
  if (isAsking || document.hidden) return;
  isAsking = true;
  try {
    const headers = { "If-None-Match": version, Prefer: `wait=${WAIT_SECONDS}` };
    const options = { headers, signal: AbortSignal.timeout(PATIENCE_MS) };
    const answer = await fetch(location.origin + location.pathname, options);
    // A proxy's error or its login page has no such header.
    const serverTime = Number(answer.headers.get("Gitgen-Time"));
    if (!serverTime) throw new Error("This is not the report.");
    contact = { serverTime, steady: performance.now(), wall: Date.now() };
    if (answer.status !== 304) await updateInTwoSteps(await answer.text());
    version = answer.headers.get("ETag") ?? "";
    isServerGone = false;
  } catch {
    isServerGone = true;
  }
  isAsking = false;
  showFreshness();
}

// The browser's clock may be wrong, so it only measures the time since the server last told its own.
function secondsSince(serverTime) {
  // The steady clock stops while a laptop sleeps.
  const elapsed = Math.max(performance.now() - contact.steady, Date.now() - contact.wall);
  return Math.max(0, contact.serverTime + elapsed / 1000 - serverTime);
}

function duration(seconds) {
  if (seconds < 120) return `${Math.floor(seconds)}s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)}m`;
  return `${Math.floor(seconds / 3600)}h`;
}

function warning(age) {
  if (isServerGone) return "Stale: the server does not answer.";
  const cutOff = all("main[data-cut-off]").map((release) => release.dataset.key);
  if (cutOff.length) return `Stale: watch cannot look at ${cutOff.join(", ")}.`;
  return age > Number(bar.dataset.staleAfter) ? "Stale: watch has no news of the cluster." : "";
}

function say(element, text) {
  // A screen reader reads an alert out whenever it is written.
  if (element.textContent !== text) element.textContent = text;
}

function showFreshness() {
  const oldest = Math.min(...all("main").map((release) => Number(release.dataset.readAt)));
  const age = contact && secondsSince(oldest);
  const stale = warning(age);
  say(bar.querySelector("b"), stale);
  if (contact) say(bar.querySelector("span"), `The cluster was last read ${duration(age)} ago.`);
  document.body.classList.toggle("stale", Boolean(stale));
  document.title = stale ? `Stale: ${title}` : title;
}

// An update of thousands of rows holds the reader up, so a pause at least as long follows it.
async function keepAsking() {
  updateTookMs = 0;
  await ask();
  setTimeout(keepAsking, Math.max(PAUSE_MS, updateTookMs));
}

setInterval(showFreshness, 1000);
document.addEventListener("visibilitychange", ask);
keepAsking();
