/**
 * @import { Place } from "../api/types.js"
 * @import { Child } from "../ui/dom.js"
 */
import { messageOf } from "../api/errors.js";
import { h } from "../ui/dom.js";
import * as cm from "../vendor/codemirror.js";
import { highlighter } from "./colours.js";
import { completion } from "./completion.js";
import { faultyLine, markFault } from "./faulty-line.js";
import { LANGUAGES } from "./languages.js";
import { theme } from "./theme.js";

/**
 * @typedef {object} EditorOptions
 * @property {string} label
 * @property {keyof typeof LANGUAGES} language
 * @property {string} value
 * @property {(value: string) => void} change If it throws, the field is invalid, with the error's message.
 * @property {string} [placeholder]
 * @property {boolean} [required]
 * @property {() => Place} [place] Where the names that it completes are looked up.
 * @property {() => void} [submit] What Ctrl+Enter does.
 */

/**
 * CodeMirror as a form's field. It lies in a shadow root, because only there does it add its styles without the
 * inline style element that the content policy forbids.
 */
export class Editor extends HTMLElement {
  static formAssociated = true;

  #internals = this.attachInternals();
  #options;
  #view;
  /** Whether it holds text that `change` has refused. */
  isUnreadable = false;

  /** @param {EditorOptions} options */
  constructor(options) {
    super();
    this.#options = options;
    this.className = "editor";
    const root = this.attachShadow({ mode: "open" });
    this.#view = new cm.EditorView({ doc: options.value, extensions: this.#extensions(), parent: root, root });
    this.#checkFilled();
  }

  get label() {
    return this.#options.label;
  }

  get value() {
    return this.#view.state.doc.toString();
  }

  set value(text) {
    this.#view.dispatch({ changes: { from: 0, to: this.#view.state.doc.length, insert: text } });
  }

  /** The selected text, and the number of the line on which it starts. */
  get selection() {
    const { state } = this.#view;
    const { from, to } = state.selection.main;
    return { text: state.sliceDoc(from, to), line: state.doc.lineAt(from).number };
  }

  focus() {
    this.#view.focus();
  }

  reportValidity() {
    return this.#internals.reportValidity();
  }

  /**
   * Adds text as a paragraph at the end, and selects it.
   * @param {string} text
   */
  appendSelected(text) {
    const end = this.#view.state.doc.length;
    const gap = this.value.trim() ? "\n\n" : "";
    const selection = { anchor: end + gap.length, head: end + gap.length + text.length };
    this.#view.dispatch({ changes: { from: end, insert: gap + text }, selection, scrollIntoView: true });
    this.focus();
  }

  /**
   * Scrolls to a line, and marks it until the next edit.
   * @param {number} line
   */
  showFault(line) {
    const { doc } = this.#view.state;
    // The text may have been edited while it ran.
    if (line < 1 || line > doc.lines) return;
    const { from } = doc.line(line);
    this.#view.dispatch({ effects: [markFault.of(from), cm.EditorView.scrollIntoView(from, { y: "center" })] });
  }

  clearFault() {
    this.#view.dispatch({ effects: markFault.of(null) });
  }

  #extensions() {
    const { label, language, placeholder, place, submit } = this.#options;
    const submitting = () => {
      submit?.();
      return submit !== undefined;
    };
    return [
      LANGUAGES[language],
      cm.syntaxHighlighting(highlighter),
      cm.lineNumbers(),
      cm.history(),
      cm.drawSelection(),
      cm.bracketMatching(),
      cm.keymap.of([
        { key: "Ctrl-Enter", run: submitting },
        { key: "Meta-Enter", run: submitting },
        { key: "Tab", run: cm.acceptCompletion },
        // The library would indent every line of a statement but its first.
        ...(language === "sql" ? [{ key: "Enter", run: cm.insertNewlineKeepIndent }] : []),
        ...cm.defaultKeymap,
        ...cm.historyKeymap,
      ]),
      placeholder ? cm.placeholder(placeholder) : [],
      place ? completion(place) : [],
      faultyLine,
      cm.EditorView.domEventHandlers({ beforeinput: typeOverSelection }),
      theme,
      cm.EditorView.contentAttributes.of({ "aria-label": label }),
      cm.EditorView.updateListener.of((update) => {
        if (update.docChanged) this.#edited();
        if (update.docChanged || update.selectionSet) this.dispatchEvent(new Event("select"));
      }),
    ];
  }

  #edited() {
    try {
      this.#options.change(this.value);
      this.isUnreadable = false;
      this.#checkFilled();
    } catch (error) {
      this.isUnreadable = true;
      this.#internals.setValidity({ customError: true }, messageOf(error), this.#view.contentDOM);
    }
    this.dispatchEvent(new Event("input", { bubbles: true }));
  }

  #checkFilled() {
    const valueMissing = this.#options.required === true && this.value.trim() === "";
    this.#internals.setValidity({ valueMissing }, "Fill in this field.", this.#view.contentDOM);
  }
}

customElements.define("code-editor", Editor);

/**
 * Chromium would give the new text the old one's colour by an inline style, which breaches the content policy.
 * @type {(event: InputEvent, view: cm.EditorView) => boolean}
 */
function typeOverSelection({ inputType, data }, view) {
  if (inputType !== "insertText" || data === null || view.state.selection.main.empty) return false;
  view.dispatch(view.state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
  return true;
}

/** @type {(editor: Editor, hint?: Child) => HTMLElement} */
export function editorField(editor, hint) {
  // The text box within has its own name, which a label outside the shadow root could not give it.
  const label = h("label", { onclick: () => editor.focus() }, editor.label);
  return h("div", { class: "field" }, label, editor, hint && h("p", { class: "hint" }, hint));
}
