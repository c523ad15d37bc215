const dark = matchMedia("(prefers-color-scheme: dark)");

function followScheme() {
  document.documentElement.classList.toggle("dark-mode", dark.matches);
  // Swagger UI's dark theme leaves the body light.
  document.body.style.background = dark.matches ? "inherit" : "";
}

dark.addEventListener("change", followScheme);
followScheme();

document.title = "API reference · Hookpost";
SwaggerUIBundle({ url: "/openapi.json", dom_id: "#swagger-ui", deepLinking: true, validatorUrl: null });
