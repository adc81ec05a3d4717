// Keeps a page current without moving what the reader is looking at. Every page also works without it.
//   data-live="N"      on an element with an id: replace it with the server's every N seconds
//   data-go="URL"      in such an element: go there
//   data-in-place      on a form: submit it, and update only the rows that it acted on
//   #offer             the button that shows what was held back: the queue's new rows, or a thread's new state
"use strict";

const PATIENCE_MS = 60_000;
const listAddress = (root) => root.querySelector(".list [name=next]")?.value;
let latestPage = null;
let actionSteps = 0;
let polls = 0;
let nextPoll;

async function fetchPage(url, options) {
  const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS), ...options });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return { page, hasLeft: response.redirected && new URL(response.url).pathname !== location.pathname, response };
}

function warn(placeId, className, textContent) {
  document.getElementById(placeId).replaceChildren(Object.assign(document.createElement("p"), { className, textContent }));
}

// An address with no view means the backlog only while nothing else waits, and a claim changes that.
function pinView() {
  if (rowsOf(document).length) history.replaceState(null, "", listAddress(document) + location.hash);
}

function offerChanges(page) {
  const offer = document.getElementById("offer");
  if (!offer) return;
  latestPage = page;
  if (!document.getElementById("rows")) {
    offer.hidden = page.getElementById("offer").dataset.state === offer.dataset.state;
    return;
  }
  if (listAddress(page) !== listAddress(document)) return location.reload();
  if (rowsOf(document).length) refreshRows(page);
  else showAllRows(page);
  pinView();
  const news = describeNews(page);
  if (offer.textContent !== news) offer.textContent = news;
  offer.hidden = !news;
}

function update(page) {
  const listTop = () => document.querySelector(".list:has(.row)")?.getBoundingClientRect().top ?? 0;
  const topBefore = listTop();
  for (const element of all("[data-live]")) {
    if (!element.contains(document.activeElement)) replaceFrom(page, element);
  }
  // A banner that comes or goes must not slide another row under the pointer.
  if (listTop() !== topBefore) scrollBy(0, listTop() - topBefore);
  const onward = document.querySelector("[data-go]");
  if (onward) location.assign(onward.dataset.go);
  offerChanges(page);
}

async function poll() {
  clearTimeout(nextPoll);
  const [number, stepsBefore] = [++polls, actionSteps];
  if (document.hidden) return;
  const answer = await fetchPage(location.href, { headers: { "X-Poll": "1" } }).catch(() => null);
  if (number !== polls) return;
  if (!answer || answer.response.status >= 500) {
    warn("health", "banner danger", "handraise cannot be reached, so this page may be out of date. Still trying.");
  } else if (answer.hasLeft || !answer.response.ok) location.reload();
  else if (stepsBefore === actionSteps) update(answer.page);
  schedulePoll();
}

function schedulePoll() {
  nextPoll = setTimeout(poll, 1000 * Math.min(...all("[data-live]").map((element) => Number(element.dataset.live))));
}

async function submitInPlace(action, body) {
  actionSteps += 1;
  const answer = await fetchPage(action, { method: "POST", body: new URLSearchParams(body) }).catch(() => null);
  actionSteps += 1;
  if (answer?.hasLeft) return location.reload();
  if (!answer?.response.ok) {
    const cause = answer?.page.getElementById("cause")?.textContent;
    return warn("flashes", "flash error", cause ?? "handraise cannot be reached, so that may not have been saved.");
  }
  const { page } = answer;
  const acted = (body.has("one") ? [body.get("one").split(" ")[1]] : body.getAll("thread")).map((t) => t.split(":")[0]);
  // A form that was refused whole keeps its ticks, to be tried again.
  if (page.querySelector(".flash:not(.error)") || body.has("one")) updateActedRows(page, acted);
  document.querySelector("[data-ticks-all]").checked &&= Boolean(document.querySelector("#rows :checked"));
  document.getElementById("flashes").replaceChildren(...page.getElementById("flashes").children);
  update(page);
  if (body.has("actions")) focusRow(rowsOf(document).find((row) => acted.includes(row.dataset.thread)));
  if (document.activeElement === document.body || !document.activeElement.checkVisibility()) {
    focusRow(rowsOf(document).find((row) => row.getBoundingClientRect().top > 0));
  }
}

// Actions go one after another, so that their answers cannot cross. So do keys, each once the last one's action is
// over, so that a quick second key acts on the row that the first left in focus.
let sending = Promise.resolve();
let pressing = Promise.resolve();
const inTurn = (step) => (pressing = pressing.then(() => sending).then(step).catch(reportError));

document.addEventListener("submit", (event) => {
  if (!("inPlace" in event.target.dataset) || !document.getElementById("rows")) return;
  event.preventDefault();
  const body = new FormData(event.target, event.submitter);
  sending = sending.then(() => submitInPlace(event.target.action, body)).catch(reportError);
});

document.addEventListener("click", (event) => {
  // The second click of a double click would land on the row that has moved up.
  if (event.detail > 1 && event.target.closest("[data-in-place] button")) event.preventDefault();
  if (event.target.id !== "offer") return;
  if (!document.getElementById("rows")) return location.reload();
  showAllRows(latestPage);
  event.target.hidden = true;
  if (!document.activeElement.closest("#rows")) focusRow(rowsOf(document)[0]);
});

pinView();
if ("polls" in document.body.dataset) {
  schedulePoll();
  document.addEventListener("visibilitychange", poll);
}
