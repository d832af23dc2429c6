// Shows, and sends, only the fields of the chosen type of entry.

export function startEntryForm(form) {
  const show = (kind) => {
    for (const each of form.querySelectorAll("fieldset[data-kind]")) each.disabled = each.dataset.kind !== kind;
    form.querySelector(".error").hidden = true;
  };
  form.elements.kind.addEventListener("change", ({ target }) => show(target.value));
  form.addEventListener("reset", () => show(""));
  // A button that opens the form may also fill it in.
  document.addEventListener("click", ({ target }) => {
    if (!target.dataset.values) return;
    const { kind, ...values } = JSON.parse(target.dataset.values);
    show((form.elements.kind.value = kind));
    for (const [name, value] of Object.entries(values)) form.querySelector(`:enabled[name="${name}"]`).value = value;
  });
}
