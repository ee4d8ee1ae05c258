/** @import { TrackData } from "#page/types.d.ts" */
import { accumulate, firstAtLeast } from "#page/data.js";

export const LANE_HEIGHT = 28;
/** Slices that overlap go in further lanes. Past the last, they cover each other. */
const MOST_LANES = 4;
/** Markers' noise can make neighbours overlap by this part of their length. */
const SLIGHT_OVERLAP = 0.1;

/** @typedef {{ slices: number[], reach: number[] }} Lane `reach` is the latest end so far. */

/** The submissions, passes or commands of one queue, laid out for painting and picking. */
export class Track {
  /** @type {Lane[]} */
  lanes = [{ slices: [], reach: [] }];
  /** From the top of the first track. */
  top = 0;

  /** @param {TrackData} data */
  constructor(data) {
    this.data = data;
    this.isSampled = data.timed < data.count;
    const { start, ns, frame } = data.slices;
    accumulate(start);
    accumulate(frame);
    start.forEach((from, slice) => {
      const isFree = (/** @type {Lane} */ { reach }) =>
        (reach.at(-1) ?? 0) <= from + SLIGHT_OVERLAP * ns[slice];
      if (this.lanes.length < MOST_LANES && !this.lanes.some(isFree)) {
        this.lanes.push({ slices: [], reach: [] });
      }
      const lane = this.lanes.find(isFree) ?? this.lanes[MOST_LANES - 1];
      lane.slices.push(slice);
      lane.reach.push(Math.max(lane.reach.at(-1) ?? 0, from + ns[slice]));
    });
  }

  get height() {
    return this.lanes.length * LANE_HEIGHT;
  }

  /**
   * The longest slice of a lane that touches a span of time.
   * @param {number} lane
   * @param {number} from
   * @param {number} to
   */
  longestIn(lane, from, to) {
    const [{ start, ns }, { slices, reach }] = [this.data.slices, this.lanes[lane]];
    let longest;
    for (let at = firstAtLeast(reach, from); start[slices[at]] <= to; at++) {
      const slice = slices[at];
      if (start[slice] + ns[slice] < from) continue;
      if (longest === undefined || ns[slice] > ns[longest]) longest = slice;
    }
    return longest;
  }

  /** @param {number} time */
  isWholeAt(time) {
    return this.data.thinned?.whole.some(([from, to]) => from <= time && time < to) ?? true;
  }
}
