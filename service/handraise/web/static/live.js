// Keeps a page current without moving what the reader is looking at. Every page also works without it.
//   data-live="N"      on an element with an id: replace it with the server's every N seconds
//   data-go="URL"      in such an element: go there
//   data-in-place      on a form: submit it, and update only the rows that it acted on (or "all")
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const rowsOf = (root) => all("#rows [data-thread]", root);
const rowFor = (root, id) => root.querySelector(`#rows [data-thread="${id}"]`);
const focusRow = (row) => row?.querySelector(".subject").focus();
let latestPage = null;
let actionsSent = 0;

async function fetchPage(url, options) {
  const response = await fetch(url, options);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return { page, isHere: response.ok && new URL(response.url).pathname === location.pathname, response };
}

function replaceFrom(page, element) {
  const fresh = page.getElementById(element.id);
  if (!fresh) element.remove();
  else if (fresh.outerHTML !== element.outerHTML) element.replaceWith(fresh.cloneNode(true));
}

function showAllRows(page) {
  const hadFocus = document.activeElement.closest("[data-thread]")?.dataset.thread;
  replaceFrom(page, document.getElementById("rows"));
  document.getElementById("offer").hidden = true;
  focusRow(rowFor(document, hadFocus));
}

function offerChanges(page) {
  const offer = document.getElementById("offer");
  if (!offer) return;
  latestPage = page;
  const shown = rowsOf(document);
  if (!shown.length) return showAllRows(page);
  const added = rowsOf(page).filter((row) => !rowFor(document, row.dataset.thread)).length;
  const changed = shown.filter((row) => rowFor(page, row.dataset.thread)?.dataset.state !== row.dataset.state).length;
  const threads = (count, kind) => (count ? `${count} ${kind} thread${count === 1 ? "" : "s"}` : "");
  offer.textContent = [threads(added, "new"), threads(changed, "changed")].filter(Boolean).join(", ");
  offer.hidden = !offer.textContent;
}

function update(page) {
  for (const element of all("[data-live]")) {
    if (!element.contains(document.activeElement)) replaceFrom(page, element);
  }
  const onward = document.querySelector("[data-go]");
  if (onward) location.assign(onward.dataset.go);
  offerChanges(page);
}

async function poll() {
  const sentBefore = actionsSent;
  try {
    if (!document.hidden) {
      const { page, isHere, response } = await fetchPage(location.href, { headers: { "X-Poll": "1" } });
      if (response.redirected && !isHere) location.assign(response.url);
      if (!response.ok) throw new Error(response.statusText);
      if (isHere && sentBefore === actionsSent) update(page);
    }
  } catch {
    const banner = Object.assign(document.createElement("p"), { className: "banner danger" });
    banner.textContent = "handraise cannot be reached, so this page may be out of date. Still trying.";
    document.getElementById("health")?.replaceChildren(banner);
  }
  schedulePoll();
}

function schedulePoll() {
  const seconds = all("[data-live]").map((element) => Number(element.dataset.live));
  if ("polls" in document.body.dataset) setTimeout(poll, 1000 * Math.min(...seconds));
}

function updateRows(page, ids) {
  for (const id of ids) {
    const [row, fresh] = [rowFor(document, id), rowFor(page, id)?.cloneNode(true)];
    if (!row) continue;
    const hadFocus = row.contains(document.activeElement);
    const neighbour = row.nextElementSibling ?? row.previousElementSibling;
    if (fresh) row.replaceWith(fresh);
    else row.remove();
    if (hadFocus) focusRow(fresh ?? neighbour);
  }
  // Rows that moved up from the next page join at the end, where they push nothing.
  const fresh = rowsOf(page);
  const lastShown = fresh.findLastIndex((row) => rowFor(document, row.dataset.thread));
  rowsOf(document).at(-1)?.after(...fresh.slice(lastShown + 1).map((row) => row.cloneNode(true)));
}

async function submitInPlace(form, submitter) {
  const body = new FormData(form, submitter);
  const acted = (body.has("one") ? [body.get("one").split(" ")[1]] : body.getAll("thread")).map((t) => t.split(":")[0]);
  actionsSent += 1;
  const { page, isHere } = await fetchPage(form.action, { method: "POST", body: new URLSearchParams(body) });
  actionsSent += 1;
  if (!isHere) return location.reload();
  if (form.dataset.inPlace === "all") showAllRows(page);
  else updateRows(page, acted);
  document.getElementById("flashes").replaceChildren(...page.getElementById("flashes").children);
  update(page);
  if (document.activeElement === document.body || !document.activeElement.checkVisibility()) focusRow(rowsOf(document)[0]);
}

// One after another, so that a quick second key acts on the row that the first one left in focus.
let pending = Promise.resolve();
const afterPending = (step) => (pending = pending.then(step).catch(() => location.reload()));

document.addEventListener("submit", (event) => {
  if (!("inPlace" in event.target.dataset) || !document.getElementById("rows")) return;
  event.preventDefault();
  pending = submitInPlace(event.target, event.submitter).catch(() => location.reload());
});

document.addEventListener("click", (event) => {
  if (event.target.id !== "offer") return;
  showAllRows(latestPage);
  if (!document.activeElement.closest("#rows")) focusRow(rowsOf(document)[0]);
});

schedulePoll();
