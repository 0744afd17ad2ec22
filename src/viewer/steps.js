// The steps that reshape the tree, as the user takes them and undoes them. shape.js applies them.
import { profile } from "./data.js";
import { button } from "./dom.js";
import { fileName } from "./format.js";
import { validSteps } from "./shape.js";
import { libraryOf } from "./stand_ins.js";
import { selecting, state, update } from "./state.js";
import { weights } from "./weights.js";

/** @type {Record<string, {key: string, name: string, title: string}>} */
const stepKinds = {
  focus: { key: "f", name: "Focus", title: "Make it the root, with all its calls merged" },
  merge: { key: "m", name: "Merge", title: "Give its own time to its callers" },
  library: { key: "l", name: "Collapse library", title: "Make its module one function" },
  recursion: { key: "c", name: "Collapse recursion", title: "Make its nested calls one" },
  drop: { key: "x", name: "Drop", title: "Leave out the samples that have it on their stack" },
};

/** Those that can be taken from the selected function. */
const offeredSteps = () =>
  Object.entries(stepKinds)
    .filter(() => state.selected && !profile.changes && weights().functions().total[state.selected])
    .filter(([verb]) => verb !== "library" || profile.functions[state.selected].module)
    .map(([verb, kind]) => {
      const text = `${verb}.${state.selected}`;
      const steps = state.steps.at(-1) === text ? state.steps : [...state.steps, text];
      const moved = verb === "library" && selecting(libraryOf(state.selected));
      return { ...kind, verb, take: () => update({ steps, zoom: [], ...moved }) };
    });

export const stepButtons = () =>
  offeredSteps().map(({ verb, key, name, title, take }) =>
    button(`step-${verb}`, name, take, { title: `${title} (${key})` }),
  );

export const stepKeys = () => ({
  ...Object.fromEntries(offeredSteps().map(({ key, take }) => [key, take])),
  u: () => update({ steps: state.steps.slice(0, -1) }),
});

export const undoButtons = () =>
  validSteps().map(({ text, verb, id }, place) => {
    const { name, module } = profile.functions[id];
    const subject = verb === "library" ? fileName(module) : name;
    const steps = validSteps()
      .filter((_, other) => other !== place)
      .map((step) => step.text);
    return button(
      `undo-${text}-${place}`,
      `✕ ${stepKinds[verb].name}: ${subject}`,
      () => update({ steps }),
      {
        title: "Undo this step (u undoes the last)",
      },
    );
  });
