// Keeps what was typed when a page comes back: after a refusal, or after another of its forms was sent.
// A field with data-draft is kept however the page is left. Passwords never are, and nothing outlives the tab.
"use strict";

const typedFields = () =>
  all("input, select, textarea").filter(
    (field) => field.form?.method === "post" && !field.matches("[type=hidden], [type=password], [type=file], [data-in-place] *"),
  );
const isTick = (field) => field.matches("[type=checkbox], [type=radio]");
const stateOf = (field) => (isTick(field) ? field.checked : field.value);
const nameOf = (field) => [field.form.getAttribute("action"), field.id, field.name, isTick(field) && field.value].join(" ");
const asServed = new WeakMap(typedFields().map((field) => [field, stateOf(field)]));
const stored = (key) => JSON.parse(sessionStorage.getItem(key)) ?? {};
let sentForm = null;

function saveDrafts() {
  if (sentForm && "signsOut" in sentForm.dataset) return sessionStorage.clear();
  const changed = typedFields().filter((field) => stateOf(field) !== (asServed.get(field) ?? field.defaultChecked));
  const statesOf = (fields) => Object.fromEntries(fields.map((field) => [nameOf(field), stateOf(field)]));
  const unsent = changed.filter((field) => field.form !== sentForm && (sentForm || "draft" in field.dataset));
  const sent = statesOf(changed.filter((field) => field.form === sentForm));
  sessionStorage.setItem(location.pathname, JSON.stringify(statesOf(unsent)));
  sessionStorage.setItem("sent", JSON.stringify({ [location.pathname]: sent }));
}

function restoreDrafts() {
  for (const [path, sent] of document.querySelector(".flash.error, [data-refusal]") ? Object.entries(stored("sent")) : []) {
    sessionStorage.setItem(path, JSON.stringify({ ...stored(path), ...sent }));
  }
  sessionStorage.removeItem("sent");
  const drafts = stored(location.pathname);
  for (const field of typedFields().filter((field) => nameOf(field) in drafts)) {
    field[isTick(field) ? "checked" : "value"] = drafts[nameOf(field)];
    field.closest("details")?.setAttribute("open", "");
  }
}

document.addEventListener("submit", (event) => (sentForm = event.defaultPrevented ? null : event.target));
addEventListener("pagehide", saveDrafts);
restoreDrafts();
