/** Keeps the keyboard in the widget when the focused control is removed, hidden or disabled. */
export function keepFocus(root: HTMLElement): () => void {
  let last: HTMLElement | null = null;
  const check = () => {
    if (!last) return;
    const active = (root.getRootNode() as Document).activeElement;
    const usable = root.contains(last) && !last.matches(":disabled, [hidden], [hidden] *");
    if (active !== last && (usable || (active && active !== document.body))) last = null;
    else if (!usable) root.focus({ preventScroll: true });
  };
  root.addEventListener("focusin", (event) => {
    last = event.target as HTMLElement;
  });
  // A control that is being removed loses the focus first, so look once that is over.
  root.addEventListener("focusout", () => queueMicrotask(check));
  const observer = new MutationObserver(check);
  const watched = { subtree: true, childList: true, attributeFilter: ["disabled", "hidden"] };
  observer.observe(root, watched);
  return () => observer.disconnect();
}
