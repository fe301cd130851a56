// One pan and zoom, shared by several drawings.

const MAX_FIT = 1.2;
const MIN_FIT = 0.6;
const ZOOM_RANGE = [0.1, 4];
const DRAG_PIXELS = 4;

/** Each of `canvases` is an <svg> whose first child holds the drawing. `onMove` follows each change. */
export function createViewport(canvases, signal, onMove = () => {}) {
  let view = { x: 0, y: 0, scale: 1 };
  let content = { width: 1, height: 1 };
  let isFitted = true;

  const show = (next) => {
    view = next;
    const transform = `translate(${view.x} ${view.y}) scale(${view.scale})`;
    for (const canvas of canvases) canvas.firstChild.setAttribute("transform", transform);
    onMove();
  };
  const move = (next) => {
    isFitted = false;
    show(next);
  };
  const fit = (smallest = MIN_FIT) => {
    const { width, height } = canvases[0].getBoundingClientRect();
    const whole = Math.min(width / content.width, height / content.height);
    const scale = Math.max(smallest, Math.min(MAX_FIT, whole));
    const x = offset(width, content.width, content.focus?.x, scale);
    const y = offset(height, content.height, content.focus?.y, scale);
    isFitted = true;
    show({ x, y, scale });
  };
  const zoom = (factor, at) => {
    const { width, height } = canvases[0].getBoundingClientRect();
    const { x, y } = at ?? { x: width / 2, y: height / 2 };
    const scale = Math.max(ZOOM_RANGE[0], Math.min(ZOOM_RANGE[1], view.scale * factor));
    const ratio = scale / view.scale;
    move({ x: x - (x - view.x) * ratio, y: y - (y - view.y) * ratio, scale });
  };

  for (const canvas of canvases) {
    handleDrag(canvas, (dx, dy) => move({ ...view, x: view.x + dx, y: view.y + dy }));
    handleWheel(canvas, zoom);
  }
  const observer = new ResizeObserver(() => isFitted && fit());
  observer.observe(canvases[0]);
  signal.addEventListener("abort", () => observer.disconnect());

  return {
    zoom,
    move,
    view: () => view,
    showAll: () => fit(ZOOM_RANGE[0]),
    /** Takes { width, height, focus }. What is too large to read whole is centred on `focus`. */
    frame(size) {
      content = size;
      fit();
    },
  };
}

function offset(room, size, focus, scale) {
  const spare = room - size * scale;
  if (spare >= 0) return spare / 2;
  return Math.max(spare, Math.min(0, room / 2 - (focus ?? 0) * scale));
}

function handleDrag(canvas, pan) {
  let last = null;
  canvas.addEventListener("pointerdown", (event) => (last = event.button ? null : event));
  canvas.addEventListener("pointermove", (event) => {
    if (!last || !event.buttons) return;
    const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
    // Capturing at once would take the click away from the node under the pointer.
    if (!canvas.hasPointerCapture(event.pointerId) && Math.hypot(dx, dy) < DRAG_PIXELS) return;
    canvas.setPointerCapture(event.pointerId);
    last = event;
    pan(dx, dy);
  });
  canvas.addEventListener("pointerup", () => (last = null));
}

// A plain wheel is left to scroll the page. A pinch arrives as a wheel with the control key.
function handleWheel(canvas, zoom) {
  const onWheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const { left, top } = canvas.getBoundingClientRect();
    const factor = Math.exp(-Math.max(-25, Math.min(25, event.deltaY)) / 120);
    zoom(factor, { x: event.clientX - left, y: event.clientY - top });
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });
}
