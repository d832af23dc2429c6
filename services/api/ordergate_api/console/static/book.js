// Shows, and sends, only the fields of the chosen type of entry.

export function startEntryForm(form) {
  const show = (kind) => {
    for (const each of form.querySelectorAll("fieldset[data-kind]")) each.disabled = each.dataset.kind !== kind;
    form.querySelector(".error").hidden = true;
  };
  form.elements.kind.addEventListener("change", ({ target }) => show(target.value));
  form.addEventListener("reset", () => show(""));
}
