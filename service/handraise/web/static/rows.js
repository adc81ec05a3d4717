// Bringing the queue's rows up to date from a fresh copy of the page. None moves unless the reader asked for that.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const rowsOf = (root) => all("#rows [data-thread]", root);
const rowFor = (root, id) => root.querySelector(`#rows [data-thread="${id}"]`);
const twinOf = (row, root) => rowFor(root, row.dataset.thread);
const tickOf = (row) => row.querySelector("[name=thread]");
const focusRow = (row) => row?.querySelector(".subject").focus();

function replaceFrom(page, element) {
  const fresh = page.getElementById(element.id);
  if (!fresh) element.remove();
  else if (fresh.outerHTML !== element.outerHTML) element.replaceWith(fresh.cloneNode(true));
}

function keepingTicksAndFocus(change) {
  const ticked = rowsOf(document).filter((row) => tickOf(row).checked);
  const focused = document.activeElement;
  const row = focused.closest("[data-thread]");
  change();
  for (const twin of ticked.map((old) => twinOf(old, document))) if (twin) tickOf(twin).checked = true;
  if (row && !focused.isConnected) {
    twinOf(row, document)?.querySelector(`[data-key="${focused.dataset.key}"]`)?.focus({ preventScroll: true });
  }
}

function showAllRows(page) {
  keepingTicksAndFocus(() => replaceFrom(page, document.getElementById("rows")));
}

// Ages, owners and badges change where they stand. A row with new posts waits, or a mark would cover posts unseen.
function refreshRows(page) {
  keepingTicksAndFocus(() => {
    for (const row of rowsOf(document)) {
      const fresh = twinOf(row, page);
      if (fresh?.dataset.state === row.dataset.state) replaceFrom(page, row);
    }
  });
}

function describeNews(page) {
  const shown = rowsOf(document);
  const added = rowsOf(page).filter((row) => !twinOf(row, document)).length;
  const lastKept = shown.findLastIndex((row) => twinOf(row, page));
  const pushedToNextPage = page.querySelector("[rel=next]") ? Math.min(added, shown.length - 1 - lastKept) : 0;
  const changed = shown
    .slice(0, shown.length - pushedToNextPage)
    .filter((row) => twinOf(row, page)?.dataset.state !== row.dataset.state).length;
  const threads = (count, kind) => (count ? `${count} ${kind} thread${count === 1 ? "" : "s"}` : "");
  return [threads(added, "new"), threads(changed, "changed")].filter(Boolean).join(", ");
}

function restoreRow(fresh, page) {
  const order = rowsOf(page);
  const before = order.slice(0, order.indexOf(fresh)).findLast((row) => twinOf(row, document));
  if (before) twinOf(before, document).after(fresh.cloneNode(true));
  else document.querySelector("#rows ol")?.prepend(fresh.cloneNode(true));
}

function updateActedRows(page, ids) {
  for (const id of ids) {
    const [row, fresh] = [rowFor(document, id), rowFor(page, id)];
    if (!row) {
      if (fresh) restoreRow(fresh, page);
      continue;
    }
    const hadFocus = row.contains(document.activeElement);
    const neighbour = row.nextElementSibling ?? row.previousElementSibling;
    if (fresh) row.replaceWith(fresh.cloneNode(true));
    else row.remove();
    if (hadFocus) focusRow(rowFor(document, id) ?? neighbour);
  }
  // Rows that moved up from the next page join at the end, where they push nothing.
  const fresh = rowsOf(page);
  const lastShown = fresh.findLastIndex((row) => twinOf(row, document));
  rowsOf(document).at(-1)?.after(...fresh.slice(lastShown + 1).map((row) => row.cloneNode(true)));
}
