// Edit points and settings, and watch a support-vector machine refit.
// State: `points`, `caption`, `settings` (kernel, C, gamma), `ranges` of the sliders, `maxPoints`.

import { clamp, contour, disc, distance, mountPlane, sample, setSlider, slider } from "./_plane.js";
import { fit } from "./_svm.js";

const GRID = 64;
const STEP = 0.05; // of the keyboard's cursor
const WOBBLE = 0.02; // a press that moves less than this is a tap

function render({ model, el }) {
  const state = model.get("state");
  const logSlider = (name) => slider(name, name, ...state.ranges[name].map(Math.log10), 0.05);
  const plane = mountPlane(el, {
    caption: state.caption,
    controls: `<label><span>Kernel</span><select name="kernel" aria-label="Kernel">
        <option value="linear">linear</option><option value="poly">polynomial, degree 2</option>
        <option value="rbf">radial basis</option></select></label>
      ${logSlider("C")}${logSlider("gamma")}
      <label><span>Add</span><select name="sign" aria-label="Add">
        <option value="-1">blue discs</option><option value="1">orange squares</option></select></label>
      <button name="prune">Delete non-support points</button>
      <button name="clear">Clear</button><button name="reset">Reset</button>`,
    help: `Click or tap a gap to add a point, or a point to relabel it. Drag a point to move it.
      Support vectors are ringed, and the faint lines are the margins.`,
    keys: `Arrows move the cursor and N jumps to the next point. Enter adds or relabels,
      Shift with an arrow drags, and Delete removes.`,
  });
  const { named } = plane;
  let points, settings, machine;
  let cursor = { x: 0, y: 0 };
  let visited = -1;

  function refit(preferredBias) {
    machine = fit(points, settings, preferredBias);
    const cells = machine ? sample(machine.decide, GRID) : [];
    plane.show(points, cells, machine?.support ?? []);
    plane.paint({ margins: contour(cells, 1.0001) + contour(cells, -1.0001) });
    for (const name of ["C", "gamma"]) {
      setSlider(named[name], Math.log10(settings[name]), `${Number(settings[name].toPrecision(3))}`);
    }
    named.kernel.value = settings.kernel;
    named.gamma.disabled = settings.kernel === "linear";
    if (!machine) return plane.say("Add points of both classes.");
    const errors = points.filter((point) => machine.decide(point) > 0 !== point.sign > 0).length;
    plane.say(`Points: ${points.length}. Support vectors: ${machine.support.length}. Errors: ${errors}.`);
  }

  function replacePoints(next, preferredBias) {
    points = next;
    refit(preferredBias);
  }

  function reset() {
    settings = { ...state.settings };
    replacePoints(structuredClone(state.points));
  }

  function nearest(at, reach = 0.8 * STEP) {
    const near = points.filter((point) => distance(point, at) < reach);
    return near.sort((a, b) => distance(a, at) - distance(b, at))[0];
  }

  function addOrRelabel(at, point) {
    if (point) point.sign *= -1;
    else if (points.length < state.maxPoints) points.push({ ...at, sign: Number(named.sign.value) });
    else return plane.say(`The playground holds at most ${state.maxPoints} points.`);
    refit();
  }

  function moveCursor({ x, y }, carried) {
    cursor = { x: clamp(x), y: clamp(y) };
    plane.paint({ cursor: `${disc(cursor, 0.06)}M${cursor.x},${cursor.y}m-.1,0h.2m-.1,-.1v.2` });
    if (!carried) return;
    Object.assign(carried, cursor);
    refit();
  }

  plane.onPress((start, reach) => {
    const point = nearest(start, reach);
    let dragged = false;
    moveCursor(start);
    return {
      move(to) {
        dragged ||= distance(to, start) > WOBBLE;
        if (dragged) moveCursor(to, point);
      },
      end: () => (dragged && point) || addOrRelabel(cursor, point),
    };
  });

  const enter = () => addOrRelabel(cursor, nearest(cursor));
  function remove() {
    const chosen = nearest(cursor);
    replacePoints(points.filter((point) => point !== chosen));
  }
  plane.onKeys(
    (right, up, dragging) =>
      moveCursor({ x: cursor.x + STEP * right, y: cursor.y + STEP * up }, dragging && nearest(cursor)),
    {
      n: () => points.length && moveCursor(points[++visited % points.length]),
      enter,
      " ": enter,
      delete: remove,
      backspace: remove,
    },
  );

  for (const name of ["kernel", "C", "gamma"]) {
    named[name].oninput = ({ target }) => {
      settings[name] = name === "kernel" ? target.value : 10 ** target.valueAsNumber;
      refit();
    };
  }
  named.prune.onclick = () => machine && replacePoints(machine.support, machine.bias);
  named.clear.onclick = () => replacePoints([]);
  named.reset.onclick = reset;
  reset();
  moveCursor(cursor);
}

export default { render };
