// Sends forms without leaving the page, and opens and closes dialogs.

const TIMEOUT_MS = 10000;
// After this a form says that it has no answer, and can be sent again. Sooner is a double click.
const OVERDUE_MS = 3000;
const NO_ANSWER = "no answer came back. It may still go through, so look at the page before you try again";

// Each form's latest request.
const attempts = new WeakMap();

export async function ask(url, options = {}) {
  let response;
  try {
    response = await fetch(url, { headers: { "Ordergate-Script": "1" }, signal: AbortSignal.timeout(TIMEOUT_MS), ...options });
  } catch {
    throw { detail: "no answer came back" };
  }
  // Not from under a dialog, which must first say that it did nothing.
  if (response.status === 401 && !document.querySelector("dialog[open]")) location.reload();
  if (response.ok) return response;
  throw await response.json().catch(() => ({ status: response.status, detail: `the server answered ${response.status}` }));
}

export function sentence(text) {
  return text.replace(/^[a-z](?=[a-z']* )/, (first) => first.toUpperCase()) + (/[.?]$/.test(text) ? "" : ".");
}

export function startForms(showOwnPage) {
  document.addEventListener("submit", (event) => submit(event, showOwnPage));
  document.addEventListener("click", (event) => {
    const { target } = event;
    if (target.matches("[data-no-enter]")) return event.preventDefault();
    target.closest("[data-closes]")?.closest("dialog").close();
    const opener = target.closest("[data-opens]");
    if (opener) open(opener);
    if (!target.closest(".user")) document.querySelector(".user").open = false;
  });
  // A page that the Back button restores would hold a used signal id, or a settled request.
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
}

// Nothing of an earlier attempt is left: neither what was chosen for it, nor its late answer.
function open({ dataset }) {
  const dialog = document.getElementById(dataset.opens);
  const form = dialog.querySelector("form");
  attempts.get(form)?.abort();
  form.ariaBusy = null;
  form.reset();
  if (dataset.halt) form.elements.halt_id.value = dataset.halt;
  if (dataset.words) dialog.querySelector("[data-words]").textContent = dataset.words;
  if (dataset.action) form.action = dataset.action;
  if (form.elements.back) form.elements.back.value = location.pathname + location.search;
  dialog.querySelector(".error").hidden = true;
  dialog.showModal();
}

// Every form can be sent twice and count once, so a retry simply replaces a request that hangs.
async function submit(event, showOwnPage) {
  const form = event.target;
  if (form.method !== "post" || event.defaultPrevented) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  attempts.get(form)?.abort();
  const { signal } = attempts.set(form, new AbortController()).get(form);
  const fail = (problem) => signal.aborted || showProblem(form, problem);
  const overdue = setTimeout(fail, OVERDUE_MS, {});
  errorOf(form).hidden = true;
  try {
    const response = await ask(form.action, { method: "POST", body: new FormData(form, event.submitter), signal });
    // If it is this page, it is updated in place: a reload would swallow the next key.
    if (response.url !== location.href.split("#")[0]) return location.assign(response.url);
    const html = await response.text();
    form.closest("dialog")?.close();
    form.ariaBusy = null;
    errorOf(form).hidden = true;
    showOwnPage(html);
  } catch (problem) {
    fail(problem);
  }
  clearTimeout(overdue);
}

function errorOf(form) {
  return form.querySelector(".error") ?? document.getElementById("decision-error");
}

// A form's `data-unless-done` says what is so while it has not gone through.
function showProblem(form, problem) {
  form.ariaBusy = null;
  if (!form.isConnected) return;
  // Only our own problems have a code. A proxy's 504 says nothing of what became of the request.
  const said = [problem.code || problem.status < 500 ? problem.detail : NO_ANSWER];
  const { unlessDone } = form.dataset;
  if (unlessDone && !problem.done) {
    if (problem.status < 500) said.unshift(unlessDone);
    else said.splice(0, 1, `assume that ${unlessDone}, and try again`, problem.detail ?? "no answer came back");
  }
  errorOf(form).textContent = said.map(sentence).join(" ");
  errorOf(form).hidden = false;
  form.dispatchEvent(new CustomEvent("refused", { detail: problem }));
  // Whoever closed the dialog before its answer came must still hear of this.
  if (form.closest("dialog:not([open])")) form.closest("dialog").showModal();
}
