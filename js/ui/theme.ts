/** Follows the host between light and dark. */

const DARK_HOSTS = [
  'body[data-jp-theme-light="false"]', // JupyterLab, Notebook, Voila
  'html[theme="dark"]', // Colab
  "body.vscode-dark",
  "body.dark", // marimo
].join();

/** Keeps `data-theme` on `root` current, and returns a function that stops doing so. */
export function followTheme(root: HTMLElement, changed: () => void): () => void {
  const update = () => {
    const theme = document.querySelector(DARK_HOSTS) ? "dark" : "light";
    if (root.dataset.theme === theme) return;
    root.dataset.theme = theme;
    // JupyterLab hides the page until the next frame, and nothing can be measured meanwhile.
    requestAnimationFrame(() => setTimeout(changed));
  };
  const observer = new MutationObserver(update);
  for (const node of [document.documentElement, document.body]) {
    observer.observe(node, { attributeFilter: ["data-jp-theme-light", "theme", "class"] });
  }
  update();
  return () => observer.disconnect();
}
