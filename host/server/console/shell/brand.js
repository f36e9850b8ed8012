import { h } from "../ui/dom.js";

export function brand() {
  return h("div", { class: "brand" }, h("img", { src: "/console/mark.svg", alt: "" }), h("span", {}, "Serac"));
}
