// The page's style sheets do not reach into the editor's shadow root. Their variables do.

import { EditorView } from "../vendor/codemirror.js";
import { TOKEN_CLASSES } from "./colours.js";

const SELECTION = "color-mix(in srgb, var(--accent) 25%, transparent)";

export const theme = EditorView.theme({
  "&": { flex: "1", minHeight: "0", minWidth: "0" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": {
    flex: "1",
    font: "0.8125rem/1.3125rem var(--mono)",
    fontVariantLigatures: "none",
    overflow: "auto",
  },
  ".cm-content": { padding: "10px 0", minHeight: "var(--least-height, 100%)" },
  ".cm-gutter": { minHeight: "var(--least-height, 100%)" },
  ".cm-line": { padding: "0 14px" },
  ".cm-cursor": { borderColor: "var(--text)" },
  ".cm-placeholder": { color: "var(--faint)" },
  ".cm-selectionBackground, &.cm-focused > .cm-scroller > .cm-selectionLayer .cm-selectionBackground": {
    background: SELECTION,
  },
  "&.cm-focused .cm-matchingBracket": { background: SELECTION },
  ".cm-gutters": { background: "var(--sunken)", borderColor: "var(--line)", color: "var(--faint)" },
  ".cm-lineNumbers .cm-gutterElement": { minWidth: "2.75rem", padding: "0 10px" },
  ".cm-gutterElement.faulty": { background: "var(--bad)", color: "var(--on-accent)" },
  ".cm-tooltip": {
    background: "var(--surface)",
    border: "1px solid var(--edge)",
    borderRadius: "var(--radius)",
    boxShadow: "var(--lifted)",
    overflow: "hidden",
  },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": { font: "0.8125rem var(--mono)", maxHeight: "15rem" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { display: "flex", gap: "2rem", padding: "5px 10px" },
  ".cm-tooltip-autocomplete ul li[aria-selected]": { background: "var(--accent-wash)", color: "var(--text)" },
  ".cm-completionMatchedText": { color: "var(--accent)", fontWeight: "600", textDecoration: "none" },
  ".cm-completionDetail": { color: "var(--faint)", fontStyle: "normal", marginLeft: "auto" },
  ...Object.fromEntries(TOKEN_CLASSES.map((name) => [`.${name}`, { color: `var(--${name})` }])),
});
