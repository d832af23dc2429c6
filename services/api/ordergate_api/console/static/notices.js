// A small screen has room for only so many notices, so a button tells of the rest.

import { afterFreshPage } from "./live.js";

export function startNotices() {
  const [notices, more] = ["notices", "more-notices"].map((id) => document.getElementById(id));
  const isOpen = () => more.getAttribute("aria-expanded") === "true";
  const offer = () => (more.hidden = !isOpen() && notices.scrollHeight <= notices.clientHeight + 1);
  more.addEventListener("click", () => {
    more.setAttribute("aria-expanded", !isOpen());
    more.textContent = isOpen() ? "Fewer notices" : "More notices";
    offer();
  });
  addEventListener("resize", offer);
  afterFreshPage(offer);
  offer();
}
