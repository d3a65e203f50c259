// What every page runs.

import "./actions.js";
import "./keys.js";
import "./upload.js";
import { $$ } from "./live.js";

// Where there is no picture, the tile under it shows.
const dropBroken = (image) => image.matches?.(".thumbnail img") && image.remove();
document.addEventListener("error", (event) => dropBroken(event.target), true);
$$("img").filter((image) => image.complete && image.currentSrc && !image.naturalWidth).forEach(dropBroken);
