// Marks the number of the line on which a script failed, until the next edit.

/** @import { StateEffectType } from "@codemirror/state" */
import { GutterMarker, RangeSet, StateEffect, StateField, gutterLineClass } from "../vendor/codemirror.js";

class FaultMarker extends GutterMarker {
  elementClass = "faulty";
}

/** @type {StateEffectType<number | null>} The position at which the line starts, or null for no line. */
export const markFault = StateEffect.define();

export const faultyLine = StateField.define({
  create: () => /** @type {RangeSet<GutterMarker>} */ (RangeSet.empty),
  update(marks, transaction) {
    const effect = transaction.effects.find((each) => each.is(markFault));
    if (!effect) return transaction.docChanged ? RangeSet.empty : marks;
    return effect.value === null ? RangeSet.empty : RangeSet.of(new FaultMarker().range(effect.value));
  },
  provide: (field) => gutterLineClass.from(field),
});
