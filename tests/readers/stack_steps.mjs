// What the viewer's steps should make of one stack, which is a list of functions from its root.
import { basename } from "node:path";

const placesOf = (frames, { name }) => [...frames.keys()].filter((i) => frames[i].name === name);

export const stackSteps = {
  focus: (frames, func) => frames.slice(placesOf(frames, func)[0] ?? Infinity),
  drop: (frames, func) => (placesOf(frames, func).length ? [] : frames),
  library(frames, { module }) {
    const isInside = (frame) => frame?.module === module;
    return frames
      .filter((frame, i) => !(isInside(frame) && isInside(frames[i - 1])))
      .map((frame) => (isInside(frame) ? { name: `all of ${basename(module)}`, module } : frame));
  },
  recursion(frames, func) {
    const places = placesOf(frames, func);
    return places.length ? frames.toSpliced(places[0], places.at(-1) - places[0]) : frames;
  },
};
