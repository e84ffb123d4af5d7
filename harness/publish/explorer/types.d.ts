// The page's data as evidence.py and wording.py write it, and what the page makes of it.

type Count = { passed: number; total: number };
type Span = [start: number, end: number];

interface Classes {
  labels: Record<string, { expected: number }>;
  confusion: Record<string, Record<string, number>>;
  unanswered: Record<string, number>;
}

interface Summary {
  score: Count | null;
  classes?: Record<string, Classes>;
  outcomes: Record<string, number>;
  labels: Record<string, number>;
  baselines: { answer: Count | null } | null;
  reused?: { records: number };
}

interface RunInfo {
  id: string;
  status: string;
  origin: "harness" | "elsewhere";
  started: string;
  identity: {
    model: string;
    runtime: string;
    runtime_version?: string;
    weights?: string;
    commit?: string;
    quantization?: string;
    chat_template?: string;
    cache_type?: string;
    device?: string;
  };
  preflight: { unconfirmed: string[]; unenforced: string[]; warnings: string[] };
  interruptions: { reason: string }[];
  reuse?: { run: string }[];
}

type Difference = { path: string; expected?: string; observed?: string; shared: number };
type Cell = [field: string, expected: string, answered: string | null];

interface Answer {
  outcome: string;
  labels: string[];
  reason: string | null;
  measures: Record<string, number>;
  turns: string[];
  thinking: string;
  failed: string[];
  differences: Difference[];
  /** Equal for answers to one case that the grader cannot tell apart. */
  same: number;
  choices?: [logprob: number, tokens: number, share: number][];
  chosen?: number;
  classes?: Cell[];
  reused?: string;
}

interface Run {
  name: string;
  folder: string | null;
  tier: number | null;
  info: RunInfo;
  summary: Summary;
  arithmetic: "portable" | "llama.cpp" | null;
  frozen_first: boolean;
  /** For each case, its repeats. An unfinished run has none at all. */
  answers: Answer[][];
  // Added by data.js.
  id: string;
  group: Group;
  words: RunWords;
}

interface Case {
  id: string;
  pair: string | null;
  family: string | null;
  input: string;
  prompt: string | null;
  expected: string;
  rationale: string | null;
  meta: string | null;
  choices?: string[];
  accept?: string[];
  tools?: string[];
  shots?: string[];
  // Added by data.js.
  group: Group;
  index: number;
  marks: Span[];
  halves?: Case[];
}

/** The cases of another manifest, by those of this one. */
type Twins = Record<"paired" | "beside", Map<Case, Case>>;

type Flip = "right_to_wrong" | "wrong_to_right" | "wrong_to_other_wrong";

type Level = { name: string; model: string; run: string; comparison?: Record<Flip, number> };

interface Sweep {
  levels: Level[];
  // Added by data.js.
  words: SweepWords;
}

type Look = "suspect" | "all_fail" | "all_pass" | "telling";

interface Suspect {
  case: string;
  models: string[];
  of: number;
  habit: boolean;
  differences: Difference[];
}

interface Review {
  cases: Record<Look, string[]>;
  suspects: Suspect[];
}

type VariantCell = { variant: string; model: string; run: string };

interface VariantTable {
  reference: string;
  variants: { name: string; manifest: string }[];
  cells: VariantCell[];
}

/** The runs of one manifest. */
interface Group {
  suite: string;
  description: string | null;
  manifest: string;
  settings: { repeats: number; shots?: number };
  params: Record<string, string>;
  parts: Record<string, string>;
  variant: string | null;
  subset: { of: number } | null;
  sealed: boolean;
  chosen: string[];
  score: string[];
  instructions: string;
  schema: string | null;
  shots: Record<string, { input: string; expected: string }>;
  cases: Case[];
  runs: Run[];
  sweeps: Sweep[];
  review: Review | null;
  // Added by data.js.
  id: string;
  words: GroupWords;
}

interface Version {
  name: string;
  manifests: string[];
  /** Since the version before. A reason that is sealed is null. */
  changes: {
    case: string | null;
    was: string | null;
    what: string[];
    reasons: (string | null)[];
  }[];
  errata: { case?: string; reason?: string }[];
}

interface Evidence {
  versions?: { versions: Version[] }[];
  variants: VariantTable[];
  groups: Group[];
}

type Table = { columns: string[]; rows: (string | null)[][] };
/** A tag, its attributes and its text. The first shape is the title. */
type Shape = [string, Record<string, string | number>, string];
type Plot = { width: number; height: number; shapes: Shape[] };

interface Caveats {
  left_out: string[];
  about: [who: string, sentences: string[]][];
}

type OverviewCell = { run: string; leads: boolean; attempts: string | null };

interface Overview {
  lead: string;
  /** One for each group, as each row has a cell. */
  columns: { figure: number; unit: string | null; baselines: Record<string, string> }[];
  rows: { name: string; model: string; cells: (OverviewCell | null)[] }[];
  caveats: Caveats;
}

type Step = { title: string; text: string; command: string | null; files: string[] };
type Replay = { name: string; promise: string; exact: boolean; text: string; command: string };

interface Guidance {
  private: boolean;
  labels: Record<string, string>;
  limits: string;
  steps: Step[];
  /** By group. */
  replays: Replay[][];
}

interface VariantWords {
  lead: string;
  /** These two are by cell. */
  models: string[];
  changes: ((string | null)[] | null)[];
  /** By variant. */
  differences: string[][];
  /** The runs that have no cell. */
  others: string[];
  caveats: Caveats;
}

interface Card {
  title: string;
  reference: string;
  /** What is known of each level, whatever the suite. */
  table: Table;
  suites: (Table & { manifest: string; runs: (string | null)[] })[];
  caveats: Caveats;
  files: Table;
  answer: string;
  plots: Plot[];
  notes: string[];
  markdown: string;
}

interface Figure {
  title: string;
  value: string;
  interval: string | null;
  count: string | null;
  /** Of a rate: the low end of its interval, itself, and the high end. */
  bar: number[] | null;
}

interface RunWords {
  /** In full. */
  model: string;
  marks: { text: string; brief: string }[];
  figures: Figure[];
  /** Each case's figure, where cases are measured. */
  cases: string[];
  shortcoming: string | null;
  classes: Record<
    string,
    { rates: Record<string, Child[]>; value: string; interval: string | null }
  >;
}

interface SweepWords {
  conclusion: string;
  plots: Plot[];
  levels: { size: string | null; figures: Figure[] }[];
  changes: Table;
  costs: Table;
}

interface GroupWords extends Record<"title" | "figure" | "lead" | "size" | "how", string> {
  counted: boolean;
  /** An answer is the position of a choice. */
  indexed: boolean;
  subset: string | null;
  review: string | null;
  credit: string[];
  baselines: string[];
  distinction: string;
  description: string | null;
  version: { label: string; current: boolean } | null;
  notes: string[];
  caveats: Caveats;
  details: Table[];
  runs: RunWords[];
  sweeps: SweepWords[];
}

/** A suite's versions. */
interface VersionWords {
  title: string;
  lead: string;
  tables: (Table & { title: string })[];
  suite: string;
  /** Of the table of scores, which has no title. */
  runs: (string | null)[][];
}

interface Wording {
  versions?: VersionWords[];
  guidance: Guidance;
  overview: Overview;
  /** By group and case. */
  marks: Span[][][];
  outcomes: Record<string, string>;
  groups: GroupWords[];
  variants: VariantWords[];
  cards: Card[];
}

/** The keys of the address. One that is not set is empty. */
type State = Record<
  | "suite"
  | "at"
  | "q"
  | "family"
  | "outcome"
  | "run"
  | "against"
  | "flip"
  | "disagree"
  | "cell"
  | "look"
  | "page"
  | "case"
  | "matrix"
  | "field",
  string
>;

/** Folded words, and how a text is folded to look for them. */
type Search = { words: string[]; fold: (text: string) => string };

/** What a state selects. */
interface View {
  state: State;
  /** The address named something that the page does not have. */
  stale: boolean;
  group: Group;
  /** None, one, or two to compare. */
  picked: Run[];
  columns: Run[];
  search: Search;
  cases: Case[];
  open?: Case;
}

/** A section that stays on the page and follows the state. */
type Live = { element: HTMLElement; draw: (view: View) => void };

type Attributes = Record<string, string | number | boolean | undefined | ((event: Event) => void)>;
type Child = Node | string | number | false | null | undefined | Child[];
