// The Run form: what Back comes to, and what is said of its file and of a signal whose answer was lost.

import { onFreshPage } from "./live.js";

export function startSend(form) {
  const { file, dry_run: dryRun, despite_warnings: despite } = form.elements;
  const tick = despite.closest("label");

  followLostAnswer(form);

  // Back then shows the signal as the server took it. Without a script, the browser keeps the form.
  form.autocomplete = "off";
  form.addEventListener("submit", () => {
    history.replaceState(null, "", withParameter(location.href, "sent", form.elements.namedItem("id").value));
  });

  // The switch lives in the URL, so that picking another agent or example does not turn it off.
  dryRun.addEventListener("change", () => {
    const dry = dryRun.checked && "1";
    for (const link of document.querySelectorAll(".picker a, .examples a")) link.href = withParameter(link.href, "dry", dry);
    history.replaceState(null, "", withParameter(location.href, "dry", dry));
  });

  form.addEventListener("input", ({ target }) => {
    if (target !== file && !target.closest("#reading")) return;
    despite.checked = false;
    tick.hidden = true;
  });
  form.addEventListener("refused", async ({ detail: problem }) => {
    if (problem.warned) {
      Object.assign(despite, { value: problem.warned, checked: false });
      tick.hidden = false;
    }
    if (problem.names_option) form.querySelector("#reading").open = true;
    // A browser will not send a file that was saved again after it was picked.
    if (!problem.status && (await isUnreadable(file.files[0]))) {
      form.querySelector(".error").textContent = "The file has changed since you attached it. Attach it again.";
    }
  });
}

function followLostAnswer(form) {
  const id = form.elements.namedItem("id");
  const error = form.querySelector(".error");
  const linkTo = (run) => Object.assign(document.createElement("a"), { href: `/console/runs/${run}`, textContent: "See what became of it." });
  let isLost = false;

  form.addEventListener("submit", () => (isLost = false));
  form.addEventListener("refused", ({ detail: problem }) => {
    isLost = !problem.code || problem.code === "outcome_unknown";
    if (problem.code !== "signal_id_reused") return;
    error.append(" ", linkTo(problem.run_id));
    id.value = problem.next_id;
  });
  onFreshPage((page) => {
    const { signal, run } = page.getElementById("earlier")?.dataset ?? {};
    if (!isLost || signal !== id.value) return;
    isLost = false;
    error.replaceChildren("Your signal went through, although its answer was lost. ", linkTo(run));
  });
  // Neither the second half of a double click nor a held key may send under the new id.
  const button = form.querySelector(".primary");
  button.addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
  button.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
}

function withParameter(address, name, value) {
  const url = new URL(address);
  if (value) url.searchParams.set(name, value);
  else url.searchParams.delete(name);
  return url;
}

function isUnreadable(file) {
  return file?.arrayBuffer().then(() => false, () => true);
}
