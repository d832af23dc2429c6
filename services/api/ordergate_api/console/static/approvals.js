// The approvals screen. What a person is looking at never changes under their hand.

import { ask, sentence } from "./forms.js";
import { announce, onFreshPage, remember, update } from "./live.js";

const TYPING_PAUSE_MS = 200;
const $ = (id) => document.getElementById(id);
let unedited = [];
let checkTimer;
let checkNumber = 0;
let checksUnderWay = 0;
let wantsButton = false;

export function startApprovals() {
  adopt();
  onFreshPage((page, isOwn) => {
    if (!page.getElementById("queue")) return;
    followQueue(page.getElementById("queue"));
    followRequest(page.getElementById("request"), isOwn);
  });
  document.addEventListener("input", ({ target }) => target.form?.id === "decision" && edited());
  document.addEventListener("reset", ({ target }) => target.id === "decision" && setTimeout(edited));
  document.addEventListener("keydown", pressed);
}

function adopt() {
  const request = $("request");
  unedited = partsOf(request);
  // The URL names the request on show, so that a refresh cannot bring another in its place.
  if (request.dataset.path && request.offsetParent) history.replaceState(null, "", request.dataset.path);
}

function partsOf(root) {
  return [...root.querySelectorAll("[data-edited]")].map((part) => part.cloneNode(true));
}

function followQueue(fresh) {
  const queue = $("queue");
  const isHeld = matchMedia("(hover: hover)").matches && queue.matches(":hover");
  const rows = [...fresh.children].map((row) => {
    const known = $(row.id);
    if (known) {
      update(known, row);
      known.classList.remove("gone");
      return known;
    }
    row.classList.add("fresh");
    announce(`New request: ${row.children[0].textContent}, ${row.children[1].textContent}`);
    return queue.appendChild(row);
  });
  for (const row of [...queue.children].filter((each) => !rows.includes(each))) {
    if (isHeld) row.classList.add("gone");
    else row.remove();
  }
  if (!isHeld && rows.some((row, index) => queue.children[index] !== row)) queue.append(...rows);
}

function followRequest(fresh, isOwn) {
  const request = $("request");
  const isShown = request.dataset.path && request.offsetParent;
  const differs = (key) => fresh.dataset[key] !== request.dataset[key];
  if (isShown && differs("path")) return;
  if (isOwn || differs("status") || (differs("version") ? !isShown : differs("approving"))) {
    const shown = fresh.cloneNode(true);
    request.replaceWith(shown);
    remember(shown);
    adopt();
  } else if (differs("version")) {
    if (!$("changed")) return location.reload();
    $("changed").hidden = false;
    for (const control of request.querySelectorAll(".decide button, #decision input")) control.disabled = true;
    request.dataset.outdated = "true";
  } else {
    followAccount(partsOf(fresh));
  }
}

// The terms stand still, but prices, votes, halts and limits move, so an edit is judged again.
function followAccount(parts) {
  unedited = parts;
  if (!$("decision")?.querySelector(".edited")) show(parts);
  else if (!checksUnderWay) check($("decision"), checkNumber);
}

function edited() {
  const form = $("decision");
  let isEdited = false;
  for (const input of form.querySelectorAll("input:not([type=hidden])")) {
    const differs = input.type === "checkbox" ? !input.checked : input.value.trim() !== input.defaultValue;
    input.classList.toggle("edited", differs);
    isEdited ||= differs;
  }
  const number = ++checkNumber;
  clearTimeout(checkTimer);
  wantsButton = false;
  $("approve").textContent = isEdited ? "Approve as edited" : $("approve").dataset.label;
  $("approve").disabled = isEdited;
  $("undo").hidden = !isEdited;
  $("decision-error").hidden = true;
  if (!isEdited) return show(unedited);
  say("Checking your edit…", "plain");
  checkTimer = setTimeout(() => check(form, number), TYPING_PAUSE_MS);
}

async function check(form, number) {
  const isCurrent = () => number === checkNumber && form.isConnected && !$("request").dataset.outdated;
  checksUnderWay++;
  try {
    const response = await ask(form.dataset.check, { method: "POST", body: new FormData(form) });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!isCurrent()) return;
    show(page.querySelectorAll("[data-edited]"));
    $("approve").disabled = $("verdict").dataset.outcome === "blocked";
    if (wantsButton) $("approve").focus();
    wantsButton = false;
  } catch (problem) {
    if (!isCurrent()) return;
    // Nothing is left of an earlier edit's figures, or of its leave to approve.
    show(unedited);
    $("approve").disabled = true;
    say(sentence(problem.detail), "bad");
  } finally {
    checksUnderWay--;
  }
}

function show(parts) {
  for (const part of parts) {
    const [shown, fresh] = [$(part.id), part.cloneNode(true)];
    if (shown?.querySelector("details[open]")) fresh.querySelector("details")?.setAttribute("open", "");
    if (!shown?.isEqualNode(fresh)) shown?.replaceWith(fresh);
  }
}

function say(words, tone) {
  $("verdict").className = `verdict ${tone}`;
  $("verdict").textContent = words;
}

function pressed(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  const field = event.target.closest("#decision input");
  // No single key sends an order: A, or Enter in a field, only moves to the button.
  if (event.key === "Enter" && (field || event.repeat)) {
    event.preventDefault();
    if (field) $("approve").focus();
    wantsButton = Boolean(field) && $("approve").disabled;
    return;
  }
  if (field && event.key === "Escape") return field.blur();
  if (field && field.type !== "checkbox") return;
  const action = {
    j: () => step("nextElementSibling"),
    k: () => step("previousElementSibling"),
    a: () => $("approve")?.focus(),
    e: () => {
      const quantity = document.querySelector("#decision [name^=quantity]");
      quantity?.focus();
      quantity?.select();
    },
    r: () => $("reject-button")?.click(),
  }[event.key.toLowerCase()];
  if (!action) return;
  event.preventDefault();
  action();
}

function step(direction) {
  const current = $("queue").querySelector("[aria-current]");
  (current ? current[direction] : $("queue").firstElementChild)?.click();
}
