// The functions and sites that the page adds to the profile's, for its switches and steps to lead to.
import { entryOf, groupBy } from "./basics.js";
import { profile } from "./data.js";
import { fileName } from "./format.js";

/**
 * The result gives the place of an item in the list, and adds it if there is none like it.
 * @template Item @param {Item[]} list @param {(item: Item) => string} identity
 */
function finder(list, identity) {
  const places = new Map(list.map((item, place) => [identity(item), place]));
  return (/** @type {Item} */ item) => entryOf(places, identity(item), () => list.push(item) - 1);
}

const functionLike = finder(
  profile.functions,
  ({ name, module, file }) => `${name}\n${module}\n${file}`,
);
const siteLike = finder(
  profile.sites,
  ({ func, file, line, column, isInlined }) => `${func} ${file} ${line} ${column} ${isInlined}`,
);

/** By function: the one that it and its overloads become, where names are short. */
const shortFunctions = profile.functions.map(({ shortName, ...func }, id) =>
  shortName ? functionLike({ ...func, name: shortName }) : id,
);

export const hasFullNames = shortFunctions.some((short, id) => short !== id);

/** @param {number} func */
export const shortOf = (func) => shortFunctions[func] ?? func;

/** The first overload that has that short name. @param {number} func */
export const fullOf = (func) =>
  shortFunctions.includes(func) ? shortFunctions.indexOf(func) : func;

export const shortSites = profile.sites.map((site, id) =>
  shortOf(site.func) === site.func ? id : siteLike({ ...site, func: shortOf(site.func) }),
);

/** By function. @type {Map<number, number>} */
export const standInSites = new Map();

/** @param {string} name @param {string} module @param {import("./data.js").Origin} origin */
function addStandIn(name, module, origin) {
  const func = functionLike({ name, module, file: "", line: 0, origin });
  standInSites.set(func, siteLike({ func, file: 0, line: 0, column: 0, isInlined: false }));
  return func;
}

const libraries = new Map(
  [...groupBy(profile.functions, ({ module }) => module)]
    .filter(([module]) => module)
    .map(([module, [first]]) => [
      module,
      addStandIn(`all of ${fileName(module)}`, module, first.origin),
    ]),
);

/** The function that stands for all of another's module. @param {number} func */
export const libraryOf = (func) => libraries.get(profile.functions[func].module) ?? 0;

export const filteredOut = addStandIn("[filtered out]", "", "marker");
