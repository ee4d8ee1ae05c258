// What crates/cli/src/view writes into the page. Times are nanoseconds from the first process's start.

/** A list of objects, stored as one array for each field, which compresses better. */
export type Columns<T> = { [Field in keyof T]: T[Field][] };

export interface Summary {
  program: string;
  verdict: string | null;
  /** The lines of the terminal's summary. An empty heading continues the one before. */
  entries: [heading: string, text: string][];
  tiles: [title: string, value: string, note: string][];
  processes: string[];
  rowCount: number;
  legends: string[];
  /** Says how to get labels, where the trace has none. */
  unlabelled: string | null;
}

export interface Row {
  name: string;
  /** Absent where it is the name. */
  short: string | null;
  kind: string;
  count: number;
  timed: number;
  share: number | null;
  /** The ends of the total's interval, as parts of the total. */
  low: number;
  high: number;
  total: string | null;
  interval: string | null;
  median: string | null;
  medianNs: number | null;
  p99Ns: number | null;
}

export interface Histogram {
  /** The bins divide this range evenly, on a logarithmic scale. */
  range: [number, number];
  /** In thousandths, rounded up. */
  bins: number[];
}

export interface BindingTable {
  caption: string;
  titles: string[];
  isText: boolean[];
  lines: string[][];
}

export interface RowDetail {
  histogram?: Histogram;
  facts?: [title: string, text: string][];
  counters?: [name: string, text: string][];
  limit?: string;
  bindings?: BindingTable[];
  notes?: string[];
}

/** Stands for one frame, or for several that follow each other, of which it is the slowest. */
export interface FramePoint {
  frame: number;
  start: number;
  ns: number;
  /** The mean of them all, as a part of `ns`. */
  meanPercent: number;
}

export interface Difference {
  /** A row of the table, or else a kind and a name. */
  row: number | null;
  text: [kind: string, name: string] | null;
  frame: number;
  count: number;
  usualCount: number;
  isEstimate: boolean;
  ns: number | null;
  usualNs: number | null;
}

export interface FrameDetail {
  frame: number;
  /** The summary's explanation, which only its slowest frames have. */
  cause: string | null;
  allTimed: boolean;
  differences: Difference[];
}

export interface FrameSeries {
  process: number;
  framesPerPoint: number;
  usualNs: number;
  /** `frame` and `start` are steps from the point before. */
  points: Columns<FramePoint>;
}

export interface FlameNode {
  name: string;
  depth: number;
  ns: number;
  estimated: boolean;
  row: number | null;
}

export interface Flame {
  id: string;
  title: string;
  about: string;
  /** Each is followed by its children, the largest first. */
  nodes: Columns<FlameNode>;
  leftOut: number;
}

export interface Slice {
  start: number;
  ns: number;
  /** A row's index, or past the rows an index into `Texts`. */
  name: number;
  /** An index into `Texts`, or -1. */
  label: number;
  frame: number;
  /** How many it stands for as a random sample, or 0 if it was certain to be timed. */
  oneIn: number;
}

export type Texts = string[];

/** For equal steps of time: the part in percent that timed work covers, and its main name. */
export interface Load {
  start: number;
  stepNs: number;
  percent: number[];
  name: number[];
}

export interface TrackData {
  process: number;
  queueId: number;
  queue: string;
  level: "submissions" | "passes" | "commands";
  count: number;
  timed: number;
  /** From its first work to its last. */
  span: [number, number];
  /** `start` and `frame` are steps from the slice before. */
  slices: Columns<Slice>;
  /** Present if slices are left out, with the spans in which none is. */
  thinned: { load: Load; whole: [number, number][] } | null;
}

export interface Timeline {
  tracks: TrackData[];
  tracksLeftOut: number;
}

/** How one part of the page sends the reader to another. */
export interface Links {
  showRow(row: number): void;
  showTime(process: number, from: number, to: number): void;
}
