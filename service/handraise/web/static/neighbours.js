// Lets a thread's page step through the list that it was opened from, in the order that the reader saw.
"use strict";

function rememberList() {
  const links = rowsOf(document).map((row) => ({ anchor: row.id, href: row.querySelector(".subject").href }));
  sessionStorage.setItem("list", JSON.stringify(links));
}

function linkNeighbours(nav) {
  const list = JSON.parse(sessionStorage.getItem("list")) ?? [];
  const place = list.findIndex(({ href }) => new URL(href).pathname === location.pathname);
  if (place < 0 || list.length < 2) return;
  const [before, after] = [list[place - 1], list[place + 1]];
  const [position, previous, next] = nav.children;
  position.textContent = `${place + 1} of ${list.length}`;
  for (const [link, row] of [[previous, before], [next, after]]) Object.assign(link, row ? { href: row.href } : { hidden: true });
  nav.hidden = false;
  // A mark takes this thread off the list, so the reader comes back to the row beside it.
  for (const field of all("[data-returns]")) field.value += `#${(after ?? before).anchor}`;
}

document.addEventListener("click", (event) => event.target.matches(".subject") && rememberList());
all("#neighbours").forEach(linkNeighbours);
