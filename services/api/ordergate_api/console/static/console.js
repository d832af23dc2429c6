// Every page works as plain HTML. This keeps it live, and shows errors where they arise.

import { startApprovals } from "./approvals.js";
import { startChat } from "./chat.js";
import { startForms } from "./forms.js";
import { onFreshPage, showOwnPage, startLive } from "./live.js";

startForms(showOwnPage);
startLive();
if (document.querySelector("main.approvals")) startApprovals();
if (document.querySelector("main.chat")) startChat();

if (document.getElementById("no-history")) {
  onFreshPage((page) => page.getElementById("history") && location.reload());
}
for (const filter of document.querySelectorAll(".filters select")) {
  filter.addEventListener("change", () => filter.form.submit());
}

// The switch lives in the URL, so that picking another agent or example does not turn it off.
document.querySelector("[name=dry_run]")?.addEventListener("change", ({ target }) => {
  const withSwitch = (address) => {
    const url = new URL(address);
    if (target.checked) url.searchParams.set("dry", "1");
    else url.searchParams.delete("dry");
    return url;
  };
  for (const link of document.querySelectorAll(".picker a, .examples a")) link.href = withSwitch(link.href);
  history.replaceState(null, "", withSwitch(location.href));
});
