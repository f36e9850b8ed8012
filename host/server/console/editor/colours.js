/** @import { Child } from "../ui/dom.js" */
import { h } from "../ui/dom.js";
import { highlightCode, tagHighlighter, tags } from "../vendor/codemirror.js";
import { LANGUAGES } from "./languages.js";

const TAGS = {
  keyword: tags.keyword,
  type: [tags.typeName, tags.propertyName],
  string: tags.string,
  "quoted-name": tags.special(tags.string),
  constant: [tags.number, tags.bool, tags.null],
  comment: tags.comment,
};

/** The class of each kind of token, whose colour is the style sheets' variable of the same name. */
export const TOKEN_CLASSES = Object.keys(TAGS).map((kind) => `token-${kind}`);

export const highlighter = tagHighlighter(Object.entries(TAGS).map(([kind, tag]) => ({ tag, class: `token-${kind}` })));

/**
 * Coloured code that cannot be edited.
 * @type {(text: string, language: keyof typeof LANGUAGES) => HTMLElement}
 */
export function codeBlock(text, language) {
  /** @type {Child[]} */
  const parts = [];
  highlightCode(
    text,
    LANGUAGES[language].parser.parse(text),
    highlighter,
    (token, classes) => parts.push(classes ? h("span", { class: classes }, token) : token),
    () => parts.push("\n"),
  );
  return h("pre", { class: "code", tabindex: 0 }, parts);
}
