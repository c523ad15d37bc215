// Runs in an embedded portal, before its WASM has loaded.

// Only the listed origins can be the parent, and a height is no secret.
new ResizeObserver(() => {
  parent.postMessage({ type: "webhooks:height", height: document.body.offsetHeight }, "*");
}).observe(document.body);

addEventListener("click", ({ target }) => {
  if (!(target instanceof Element) || target.closest("dialog, .panel")) return;
  document.documentElement.style.setProperty("--focus-y", `${target.getBoundingClientRect().top}px`);
}, { capture: true });
