// What the language lacks.

/**
 * Gives the last result again for as long as the inputs are the same ones.
 * @template Result @param {() => unknown[]} inputs @param {() => Result} compute
 */
export function remembered(inputs, compute) {
  /** @type {{inputs: unknown[], result: Result} | undefined} */
  let last;
  return () => {
    const now = inputs();
    if (!last?.inputs.every((input, i) => input === now[i]))
      last = { inputs: now, result: compute() };
    return last.result;
  };
}

/** @template Result @param {() => Result} compute */
export const once = (compute) => remembered(() => [], compute);

/**
 * The value that a map has for a key, which is made if there is none.
 * @template Key, Value @param {Map<Key, Value>} map @param {Key} key @param {() => Value} create
 */
export function entryOf(map, key, create) {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = create()));
  return value;
}

/** @template Key, Item @param {Iterable<Item>} items @param {(item: Item) => Key} keyOf */
export function groupBy(items, keyOf) {
  /** @type {Map<Key, Item[]>} */
  const groups = new Map();
  for (const item of items) entryOf(groups, keyOf(item), () => []).push(item);
  return groups;
}

/** @template Item @param {Iterable<Item>} items @param {(item: Item) => number} valueOf */
export function sumOf(items, valueOf) {
  let sum = 0;
  for (const item of items) sum += valueOf(item);
  return sum;
}

/**
 * The first of those with the greatest value.
 * @template Item @param {Iterable<Item>} items @param {(item: Item) => number} valueOf
 */
export function greatest(items, valueOf) {
  let best;
  let most = -Infinity;
  for (const item of items) {
    const value = valueOf(item);
    if (value > most) [best, most] = [item, value];
  }
  return best;
}

/**
 * The first index that passes a test which all later ones pass too; or else `count`.
 * @param {number} count @param {(index: number) => boolean} passes
 */
export function firstPassing(count, passes) {
  let low = 0;
  for (let high = count; low < high;) {
    const middle = (low + high) >>> 1;
    if (passes(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** @param {number} value @param {number} least @param {number} most */
export const clamp = (value, least, most) => Math.max(least, Math.min(value, most));
