// The timeline: a drag chooses a range, and its labels pick threads.
import { button, byId, color, duration, make, paint, tip } from "./dom.js";
import { remembered, state, update } from "./state.js";
import { createTracks } from "./tracks.js";

/** @typedef {import("./tracks.js").Track} Track */

/** @type {Track} */
const ruler = {
  name: "",
  height: 24,
  draw({ pen, width, from, scale }) {
    const least = 90 / scale;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const unit = from + width / scale >= 2000 ? 1000 : 1;
    const digits = Math.max(0, Math.ceil(-Math.log10(step / unit) - 1e-9));
    pen.font = "11px system-ui, sans-serif";
    pen.fillStyle = color("dim");
    for (let tick = Math.ceil(from / step); (tick * step - from) * scale < width; tick++) {
      const x = Math.round((tick * step - from) * scale);
      pen.fillRect(x, 12, 1, 12);
      pen.fillText(`${((tick * step) / unit).toFixed(digits)} ${unit > 1 ? "s" : "ms"}`, x + 4, 14);
    }
  },
};

/** @param {Track} track @param {number[]} everyThread */
function laneLabel({ name, remark = "", threads }, everyThread) {
  const text = make("span", { title: name }, name);
  const element = make("div", {}, text, make("span", { className: "dim" }, remark));
  if (!threads) return element;
  const onchange = () => {
    const others = (state.threads.length ? state.threads : everyThread).filter(
      (id) => !threads.includes(id),
    );
    const picked = box.checked ? [...others, ...threads] : others;
    update({ threads: picked.length === everyThread.length ? [] : picked });
  };
  const box = make("input", { type: "checkbox", ariaLabel: `${name} ${remark}`, onchange });
  Object.assign(text, { className: "pick", title: `Only ${name}` });
  text.onclick = () => update({ threads });
  element.prepend(box);
  return element;
}

export const zoomTimeline = () =>
  update({ span: `${state.span}` === `${state.range}` ? [] : state.range });

/** @param {number} time */
const toMicroseconds = (time) => Math.round(time * 1000) / 1000;

/** @param {import("./data.js").Profile} profile */
export function timelineView(profile) {
  // A merged file has sums, which lie end to end; so its lanes only pick threads.
  const tracks = profile.isMerged
    ? createTracks(profile).filter((track) => track.threads)
    : [ruler, ...createTracks(profile)];
  const everyThread = [...new Set(tracks.flatMap((track) => track.threads ?? []))];
  const lanes = tracks.map((track) => {
    const canvas = make("canvas");
    const className = `lane ${track === ruler ? "ruler" : track.owners?.length ? "inner" : ""}`;
    const element = make("div", { className }, laneLabel(track, everyThread), canvas);
    return { track, canvas, element };
  });
  const mark = make("div", { id: "range" });
  const zoom = button("", zoomTimeline);
  const area = make("div", { className: "lanes", tabIndex: 0 });
  area.append(...lanes.map((lane) => lane.element), make("div", { className: "overlay" }, mark));
  if (!profile.isMerged) lanes[0].element.firstElementChild?.replaceChildren(zoom);
  byId("timeline").append(area);

  const shown = () =>
    state.span.length ? state.span : [profile.start, Math.max(profile.end, profile.start + 1)];
  /** @param {MouseEvent} event */
  function timeAt({ clientX }) {
    const { left, width } = lanes[0].canvas.getBoundingClientRect();
    const [from, to] = shown();
    return toMicroseconds(from + (to - from) * Math.max(0, Math.min(1, (clientX - left) / width)));
  }

  /** @param {number[]} range */
  function showRange(range) {
    const [from, to] = shown();
    mark.hidden = !range.length;
    mark.style.left = `${(100 * (range[0] - from)) / (to - from)}%`;
    mark.style.width = `${(100 * (range[1] - range[0])) / (to - from)}%`;
  }

  /** @param {PointerEvent} down */
  function drag(down) {
    /** @param {PointerEvent} event */
    const rangeTo = (event) =>
      Math.abs(event.clientX - down.clientX) < 3
        ? []
        : [timeAt(down), timeAt(event)].sort((a, b) => a - b);
    area.setPointerCapture(down.pointerId);
    area.onpointermove = (event) => {
      const range = rangeTo(event);
      showRange(range);
      tip(event, range.length ? duration(range[1] - range[0]) : "");
    };
    area.onpointerup = (event) => {
      area.onpointermove = area.onpointerup = null;
      tip();
      update({ range: rangeTo(event) });
    };
  }

  for (const { track, canvas } of profile.isMerged ? [] : lanes) {
    canvas.onpointerdown = drag;
    canvas.onmouseleave = () => tip();
    canvas.onmousemove = (event) => {
      const slack = (2 * (shown()[1] - shown()[0])) / canvas.clientWidth;
      tip(event, track.describe?.(timeAt(event), event.offsetY, slack));
    };
  }
  area.onkeydown = (event) => {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!direction || profile.isMerged) return;
    const step = (direction * (shown()[1] - shown()[0])) / 20;
    const [from, to] = state.range.length
      ? state.range
      : [shown()[0] - step, shown()[0] - step + Math.abs(step)];
    const range = [event.shiftKey ? from : from + step, to + step].map(toMicroseconds);
    if (range[0] < range[1]) update({ range });
  };

  const draw = remembered(
    () => [state.span, color("back"), area.clientWidth],
    () => {
      const [from, to] = profile.isMerged
        ? [
            0,
            Math.max(...profile.kinds.map(({ ends }) => ends.reduce((a, b) => Math.max(a, b), 1))),
          ]
        : shown();
      for (const { track, canvas } of lanes) {
        const stage = paint(canvas, track.height);
        if (stage.width) track.draw?.({ ...stage, from, scale: stage.width / (to - from) });
      }
    },
  );
  return () => {
    draw();
    showRange(state.range);
    zoom.textContent =
      state.range.length && `${state.span}` !== `${state.range}` ? "Zoom to range" : "Zoom out";
    zoom.hidden = !state.range.length && !state.span.length;
    const picked = new Set(state.threads);
    for (const { track, element } of lanes) {
      const threads = track.threads ?? track.owners ?? [];
      const isOn = !picked.size || !threads.length || threads.some((id) => picked.has(id));
      element.classList.toggle("off", !isOn);
      element.querySelectorAll("input").forEach((box) => (box.checked = isOn));
    }
  };
}
