// Shows what an edit to a card or an alert would do, as it is typed.

import { ask, sentence } from "./forms.js";

const PAUSE_MS = 150;

const checks = new WeakMap();

export function startChecks(root) {
  root.addEventListener("input", ({ target }) => target.form?.matches("[data-checked]") && showEdit(target));
  // On a slow line, a field can be edited before this script has come.
  for (const field of root.querySelectorAll("[data-checked] :is(input, select)")) {
    if (field.options ? !field.selectedOptions[0].defaultSelected : field.value !== field.defaultValue) showEdit(field);
  }
  // A form that lacked a warning is refused, and must then show it.
  root.addEventListener("submit", ({ target }) => target.matches("[data-checked]") && check(target, { typed: false }));
  // The second half of a double click must not accept the warning that the first brought up.
  root.addEventListener("click", (event) => event.detail > 1 && event.target.closest("[data-checked] .primary") && event.preventDefault());
}

function showEdit({ form, name, value, defaultValue }) {
  if (name === "quantity") {
    form.querySelector("[data-quantity]").textContent = value;
    form.classList.toggle("edited", value !== defaultValue);
  }
  form.querySelector(".summary").classList.add("outdated");
  form.querySelector(".error").hidden = true;
  check(form, { typed: true });
}

function check(form, { typed }) {
  clearTimeout(checks.get(form));
  const timer = setTimeout(async () => {
    try {
      const html = await (await ask(`${form.action}/check`, { method: "POST", body: new FormData(form) })).text();
      if (checks.get(form) === timer) form.querySelector(".summary").outerHTML = html; // escaped by the server
    } catch (problem) {
      if (!typed || checks.get(form) !== timer) return;
      Object.assign(form.querySelector(".error"), { textContent: sentence(problem.detail), hidden: false });
    }
  }, PAUSE_MS);
  checks.set(form, timer);
}
