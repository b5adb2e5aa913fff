// Where the reader is, which the URL holds, and the data for that place.

const EMBEDDED = document.getElementById("views");
const LIVE = !EMBEDDED;
const KEY = ["model", "window", "slice", "segment", "class"];
// Without any user name and password of the address bar, which fetch refuses.
const BASE = LIVE ? location.origin + location.pathname : null;

const here = () => Object.fromEntries(new URLSearchParams((LIVE ? location.search : location.hash).slice(1)));
const query = (place) => new URLSearchParams(Object.entries(place).filter(([, value]) => value));
const address = (place) => (LIVE ? "?" : "#") + query(place);
const link = (place, ...text) => h("a", { href: address(place) }, text);

function placeName(place) {
  const parts = [place.slice && `${place.slice} = ${place.segment}`, place.class && `class ${place.class}`];
  return parts.filter(Boolean).join(", ");
}

/** The place names something that is not there, such as a segment that has emptied. */
class Absent extends Error {}

async function fetched(view, place) {
  const asked = query(Object.fromEntries(KEY.map((name) => [name, place[name]])));
  const response = await fetch(new URL(`page/${view}?${asked}`, BASE), { signal: AbortSignal.timeout(60_000) });
  if (response.status === 404) throw new Absent((await response.json()).error);
  if (!response.ok) throw new Error(`the daemon answers ${response.status} ${response.statusText}`);
  return response.json();
}

const PACKED = new Map(
  JSON.parse(EMBEDDED?.textContent ?? "[]").map(([key, data]) => [JSON.stringify(JSON.parse(atob(key))), data]),
);

async function unpacked(view, place) {
  const packed = PACKED.get(JSON.stringify([view, ...(place.model ? KEY.map((name) => place[name] ?? "") : [])]));
  if (!packed) throw new Absent("this report holds no such series");
  const bytes = new Blob([Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0))]);
  return new Response(bytes.stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** A view's data; `{absent: why}` if the place holds none. */
async function load(view, place = {}) {
  try {
    return await (LIVE ? fetched : unpacked)(view, place);
  } catch (error) {
    if (error instanceof Absent) return { absent: error.message };
    throw error;
  }
}
