// The keyboard, and small conveniences for forms. A key presses the control whose data-key names it.
"use strict";

function press(key) {
  const rows = rowsOf(document);
  const row = document.activeElement.closest("[data-thread]");
  if (rows.length && (key === "j" || key === "k")) {
    const next = row ? rows.indexOf(row) + (key === "j" ? 1 : -1) : 0;
    return focusRow(rows[Math.max(0, Math.min(rows.length - 1, next))]);
  }
  const named = `[data-key="${CSS.escape(key)}"]`;
  const forTicked = document.querySelector("#rows :checked") && document.querySelector(`#bulk ${named}`);
  const forPage = all(named).find((control) => !control.closest("[data-thread], #bulk, [hidden]"));
  const control = forTicked || row?.querySelector(named) || forPage;
  if (control?.matches("textarea, select, [type=search]")) control.focus();
  else control?.click();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("textarea, select, input:not([type=checkbox], [type=radio])")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const isMove = "jk".includes(event.key);
  if (!isMove && !document.querySelector(`[data-key="${CSS.escape(event.key)}"]`)) return;
  event.preventDefault();
  if (isMove || !event.repeat) afterPending(() => press(event.key));
});

document.addEventListener("change", (event) => {
  if (event.target.matches("[data-submits]")) event.target.form.requestSubmit();
  if (event.target.matches("[data-ticks-all]")) {
    for (const box of all("#rows [name=thread]")) box.checked = event.target.checked;
  }
});

document.addEventListener("click", async (event) => {
  event.target.closest(".dismiss")?.parentElement.remove();
  const button = event.target.closest("[data-copies]");
  if (!button) return;
  const source = document.getElementById(button.dataset.copies);
  getSelection().selectAllChildren(source);
  await navigator.clipboard.writeText(source.textContent);
  button.textContent = "Copied";
});

if (location.hash.startsWith("#thread-")) addEventListener("load", () => focusRow(document.getElementById(location.hash.slice(1))));
for (const field of all("[data-time-zone]")) field.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
