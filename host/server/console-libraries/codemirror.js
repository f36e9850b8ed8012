// The parts of CodeMirror that the console uses. The bundle holds only these, and what they need.
export { acceptCompletion, autocompletion, ifNotIn } from "@codemirror/autocomplete";
export { defaultKeymap, history, historyKeymap, insertNewlineKeepIndent } from "@codemirror/commands";
export { jsonLanguage } from "@codemirror/lang-json";
export { SQLDialect, keywordCompletionSource } from "@codemirror/lang-sql";
export { bracketMatching, syntaxHighlighting, syntaxTree } from "@codemirror/language";
export { RangeSet, StateEffect, StateField } from "@codemirror/state";
export { EditorView, GutterMarker, drawSelection, gutterLineClass, keymap } from "@codemirror/view";
export { lineNumbers, placeholder } from "@codemirror/view";
export { highlightCode, tagHighlighter, tags } from "@lezer/highlight";
