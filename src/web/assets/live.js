// Keeps a page current without a reload. In each `data-live` element, children are matched by id,
// and one that the owner is typing in is never replaced. The console works without this script.

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const connection = /** @type {HTMLElement} */ (document.getElementById("connection"));
const SETTLING_MS = 700;

/** @type {WeakMap<Element, string>} Each child's HTML as the server sent it. */
const sent = new WeakMap();

/** Its HTML without ages and without what was typed. @param {Element} element @returns {string} */
const outline = (element) => element.outerHTML.replace(/>[^<]*<\/(time|textarea)>| selected=""/g, "");

/** @param {number} ms @returns {Promise<void>} */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @param {Element} element @returns {boolean} */
function isInUse(element) {
  const typed = [...element.querySelectorAll("textarea")].some((box) => box.value || box === document.activeElement);
  const chosen = [...element.querySelectorAll("option")].some((option) => option.defaultSelected && !option.selected);
  return typed || chosen;
}

/** @param {Element} shown @param {Element} fresh */
function copyAges(shown, fresh) {
  const ages = fresh.querySelectorAll("time");
  shown.querySelectorAll("time").forEach((time, at) => {
    if (time.textContent !== ages[at].textContent) time.textContent = ages[at].textContent;
  });
}

/** @param {Element} region @param {Element} fresh */
function update(region, fresh) {
  const wanted = new Map([...fresh.children].map((child) => [child.id, child]));
  /** @type {Map<string, Element>} */
  const kept = new Map();
  for (const child of [...region.children]) {
    const next = wanted.get(child.id);
    const isCurrent = next !== undefined && sent.get(child) === outline(next);
    if (isCurrent) copyAges(child, next);
    if (isCurrent || isInUse(child)) kept.set(child.id, child);
    else child.remove();
    child.classList.toggle("outdated", !isCurrent);
  }
  /** @type {Element | null} */
  let previous = null;
  for (const [id, next] of wanted) {
    const child = kept.get(id) ?? next;
    /** @type {Element | null} */
    const following = previous ? previous.nextElementSibling : region.firstElementChild;
    if (child === next) sent.set(child, outline(child));
    // Moving an element takes the cursor out of it.
    if (child === next || (child !== following && !isInUse(child))) region.insertBefore(child, following);
    previous = child;
  }
}

/** @param {Document} page */
function show(page) {
  const focused = document.activeElement?.getAttribute("href");
  const places = new Map([...main.querySelectorAll("button")].map((each) => [each, each.getBoundingClientRect().top]));
  for (const region of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(region.id);
    if (fresh) update(region, fresh);
  }
  // A button that has just appeared or moved must not take a click that was meant for another.
  for (const button of main.querySelectorAll("button")) {
    if (places.get(button) === button.getBoundingClientRect().top) continue;
    button.classList.add("settling");
    setTimeout(() => button.classList.remove("settling"), SETTLING_MS);
  }
  if (focused && document.activeElement === document.body) {
    [...document.links].find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
  }
  document.title = page.title;
  main.dataset.seq = page.querySelector("main")?.dataset.seq;
}

/** A browser has six connections to a host, so a tab that is out of sight holds none. @returns {Promise<void>} */
async function news() {
  const turned = new AbortController();
  document.onvisibilitychange = () => turned.abort();
  const signal = AbortSignal.any([turned.signal, AbortSignal.timeout(40_000)]);
  if (document.hidden) return new Promise((resolve) => signal.addEventListener("abort", () => resolve()));
  // If this fails, so will the reading of the page.
  await fetch(`/activity?after=${main.dataset.seq}`, { signal }).catch(() => {});
}

/** @returns {Promise<boolean>} False once the sign-in has ended. */
async function awaitAndShowNews() {
  if (!connection.textContent) await news();
  const response = await fetch(main.dataset.source ?? "/", { headers: { "X-Live-Update": "1" } });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!page.querySelector("main[data-seq]")) return false;
  show(page);
  return true;
}

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

for (const child of document.querySelectorAll("[data-live] > *")) sent.set(child, outline(child));

for (;;) {
  try {
    if (!(await awaitAndShowNews())) break;
    connection.textContent = "";
    await sleep(300);
  } catch {
    // Leaving the page ends the poll too, and that should not flash a warning.
    await sleep(2000);
    connection.textContent = "The room cannot be reached, so this page may be out of date. Trying again…";
    await sleep(1000);
  }
}
connection.textContent = "Your sign-in has ended. Copy anything that you have typed, then reload.";

export {};
