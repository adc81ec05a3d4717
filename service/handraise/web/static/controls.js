// The keyboard, and small conveniences for forms. A key presses the control whose data-key names it.
"use strict";

const keyed = (key) => `[data-key="${CSS.escape(key)}"]`;

function press(key) {
  const rows = rowsOf(document);
  const row = document.activeElement.closest("[data-thread]");
  if (rows.length && (key === "j" || key === "k")) {
    const next = row ? rows.indexOf(row) + (key === "j" ? 1 : -1) : 0;
    return focusRow(rows[Math.max(0, Math.min(rows.length - 1, next))]);
  }
  if (key === "a" && row && !document.querySelector("#rows :checked")) tickOf(row).checked = true;
  const named = keyed(key);
  const forTicked = document.querySelector("#rows :checked") && document.querySelector(`#bulk ${named}`);
  const forPage = all(named).find((control) => !control.closest("[data-thread], #bulk, [hidden]"));
  const control = forTicked || row?.querySelector(named) || forPage;
  if (control?.matches("select")) control.focus();
  else control?.click();
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches(event.ctrlKey || event.metaKey ? "[name=note]" : ".joined select")) {
    event.preventDefault();
    return event.target.parentElement.querySelector("button").click();
  }
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("textarea, select, input:not([type=checkbox], [type=radio])")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const isMove = "jk".includes(event.key);
  const control = document.querySelector(keyed(event.key));
  if (!isMove && !control) return;
  event.preventDefault();
  // A box takes the focus at once, or the letters meant for it would be taken for keys.
  if (control?.matches("textarea, [type=search]")) control.focus();
  else if (isMove || !event.repeat) inTurn(() => press(event.key));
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
  button.dataset.label ??= button.textContent;
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = button.dataset.label), 2000);
});

if (location.hash.startsWith("#thread-")) addEventListener("load", () => focusRow(document.getElementById(location.hash.slice(1))));
for (const field of all("[data-time-zone]")) field.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
