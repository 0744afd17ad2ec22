// The marks of an axis of time.

/** Each has the room up to the next. @param {number} from @param {number} to @param {number} width */
export function ticksOf(from, to, width) {
  const scale = width / (to - from);
  const least = Math.max(1, 90 / scale);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const [unit, unitName] = to >= 2e9 ? [1e9, "s"] : [1e6, "ms"];
  const digits = Math.max(0, Math.ceil(-Math.log10(step / unit) - 1e-9));
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.ceil(to / step) - first }, (_, i) => ({
    x: Math.round(((first + i) * step - from) * scale),
    room: step * scale,
    text: `${(((first + i) * step) / unit).toFixed(digits)} ${unitName}`,
  }));
}
