import { components } from "../api/routes.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { toast } from "../ui/feedback.js";
import { field } from "../ui/fields.js";

const LARGEST_BYTES = 64 * 1024 * 1024;

/** @type {(component: string | undefined, done: (name: string) => unknown) => void} */
export function askUpload(component, done) {
  const file = h("input", { type: "file", accept: ".wasm,application/wasm", required: true });
  const name = h("input", { type: "text", value: component, required: true, pattern: "[a-z0-9][a-z0-9_\\-]{0,62}" });
  file.onchange = () => {
    const stem = file.files?.[0]?.name.replace(/\.wasm$/i, "") ?? "";
    name.value ||= stem.toLowerCase().replace(/[^a-z0-9_-]/g, "-");
  };
  const nameHint = "Lower-case letters, digits, - and _. A name that exists gets a new version.";
  openDialog({
    title: component ? `Upload a version of ${component}` : "Upload a component",
    body: [field("WebAssembly file", file, "Up to 64 MiB."), !component && field("Component name", name, nameHint)],
    confirm: "Upload",
    waiting: "Checking and compiling. A large component may take minutes.",
    async submit() {
      const chosen = file.files?.[0];
      if (!chosen) return;
      // A browser reports a refusal in mid-upload as a lost connection, with no reason.
      if (chosen.size > LARGEST_BYTES) throw new Error("The file is larger than 64 MiB.");
      const stored = await components.upload(name.value, chosen);
      toast(`It is version ${stored.version} of ${stored.name}, and is ${stored.promoted ? "" : "not "}promoted.`);
      await done(stored.name);
    },
  });
}
