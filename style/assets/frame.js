// Runs in an embedded portal, before its WASM has loaded.

// Only the listed origins can be the parent, and a height is no secret.
new ResizeObserver(() => {
  parent.postMessage({ type: "webhooks:height", height: document.body.offsetHeight }, "*");
}).observe(document.body);

addEventListener("click", ({ target }) => {
  if (!(target instanceof Element) || target.closest("dialog, .panel")) return;
  document.documentElement.style.setProperty("--focus-y", `${target.getBoundingClientRect().top}px`);
}, { capture: true });

// The page around the frame does the scrolling, and knows nothing of screens and dialogs.
let path = location.pathname;
/** @type {Element | null} */
let dialog = null;
const showDialog = () => {
  for (const part of [dialog, dialog?.querySelector("h2")]) part?.scrollIntoView({ block: "nearest" });
};
new MutationObserver(() => {
  if (path !== location.pathname) {
    path = location.pathname;
    document.documentElement.style.removeProperty("--focus-y");
    document.querySelector("header")?.scrollIntoView({ block: "nearest" });
    showDialog();
  }
  const open = document.querySelector("dialog[open]");
  if (open !== dialog) {
    dialog = open;
    showDialog();
  }
}).observe(document.body, { subtree: true, childList: true, attributeFilter: ["open"] });
addEventListener("resize", showDialog);

// A tab of its own is not sent the frame's cookie, so such a link opens in place.
for (const name of /** @type {const} */ (["click", "auxclick"])) {
  addEventListener(name, (event) => {
    const link = event.target instanceof Element ? event.target.closest("a[href^='/portal/frame/']") : null;
    const wantsATab = event.ctrlKey || event.metaKey || event.shiftKey || event.button === 1;
    if (!(link instanceof HTMLElement) || !wantsATab) return;
    event.preventDefault();
    event.stopPropagation();
    link.click();
  }, { capture: true });
}
