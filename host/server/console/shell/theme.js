const KEY = "serac.theme";

/** Until a theme is chosen, the system's applies. */
export function restoreTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? "";
}

export function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = (localStorage.getItem(KEY) ?? system) === "dark" ? "light" : "dark";
  if (other === system) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, other);
  restoreTheme();
}
