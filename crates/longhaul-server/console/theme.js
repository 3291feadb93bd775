// A classic script, so that it runs before the first paint and the wrong theme never flashes.
{
  const system = matchMedia("(prefers-color-scheme: dark)");
  const chosen = () => {
    try {
      return JSON.parse(localStorage.getItem("longhaul:device:theme") ?? '""');
    } catch {
      return "";
    }
  };
  /** @param {string} theme */
  const apply = (theme) => {
    document.documentElement.dataset.theme = theme || (system.matches ? "dark" : "light");
  };
  apply(chosen());
  system.addEventListener("change", () => apply(chosen()));
  addEventListener("storage", () => apply(chosen()));
  addEventListener("themechange", (event) => apply(/** @type {CustomEvent<string>} */ (event).detail));
}
