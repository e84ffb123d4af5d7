// The page's data as evidence.py and page.py write it, and what the page makes of it.

type Count = { passed: number; total: number };
type Score = Count & { interval: number[] };
type Estimate = { value: number; interval: number[] | null };
type Span = [start: number, end: number];

interface Classes {
  labels: Record<string, ClassFigures>;
  confusion: Record<string, Record<string, number>>;
  unanswered: Record<string, number>;
  macro_f1: Estimate;
}

interface ClassFigures {
  expected: number;
  answered: number;
  precision: number | null;
  recall: number | null;
  f1: number | null;
}

type PerplexityUnit = "token_perplexity" | "word_perplexity" | "byte_perplexity" | "bits_per_byte";

interface Summary {
  cases: { planned: number; answered: number };
  score: Score | null;
  perplexity?: Record<PerplexityUnit, Estimate>;
  classes?: Record<string, Classes>;
  checks: Record<string, Count>;
  pairs: Count | null;
  controls: Count | null;
  outcomes: Record<string, number>;
  labels: Record<string, number>;
  measures: Record<string, { count: number; mean: number }>;
  stability: { sometimes: number } | null;
  usage: { output_tokens: number | null; seconds: number | null };
  baselines: {
    answer: Count | null;
    fields: Record<string, Count>;
    rules: (Count & { name: string }) | null;
  } | null;
  reused?: { records: number; regraded: number };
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
    quantization?: string;
    chat_template?: string;
    device?: string;
  };
  preflight: { unconfirmed: string[]; unenforced: string[]; warnings: string[] };
  interruptions: { reason: string }[];
  reuse?: { run: string; dropped: number }[];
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
  shots?: string[];
  // Added by data.js.
  index: number;
  marks: Span[];
  halves?: Case[];
}

interface Change {
  verdict: string;
  difference: number;
  interval: number[];
}

type Flip = "right_to_wrong" | "wrong_to_right" | "wrong_to_other_wrong";

interface Level {
  name: string;
  model: string;
  run: string;
  score?: Score;
  seconds?: number;
  output_tokens?: number;
  comparison?: Change & Record<Flip, number> & { cases_needed?: number };
  stopped_after?: number;
  perplexity?: { token_perplexity: Estimate };
  divergence?: { kl_mean: number; top_token_agreement: number };
}

interface Sweep {
  margin: number;
  levels: Level[];
  // Added by data.js, in the words of the terminal.
  words: { conclusion: string; sizes: string[]; verdicts: string[] };
}

interface Subset {
  of: number;
  where: Record<string, string[]>;
  limit?: number;
  sample?: number;
  stratify?: string;
}

type LeftOut = { model: string; started: string; status: string; score?: Count };

type Look = "suspect" | "all_fail" | "all_pass" | "telling";

interface Suspect {
  case: string;
  models: string[];
  of: number;
  habit: boolean;
  differences: Difference[];
}

interface Review {
  models: Record<string, number>;
  cases: Record<Look, string[]>;
  suspects: Suspect[];
}

type VariantCell = { variant: string; model: string; run: string; comparison: Change | null };

interface VariantTable {
  reference: string;
  variants: { name: string; manifest: string }[];
  comparisons: number;
  cells: VariantCell[];
}

/** The runs of one manifest. */
interface Group {
  suite: string;
  description: string | null;
  manifest: string;
  settings: { repeats: number; temperature: number; method?: string; shots?: number };
  params: Record<string, string>;
  parts: Record<string, string>;
  variant: string | null;
  subset: Subset | null;
  origin: { hub: string; rows: number; licence: string; credit: string; revision?: string } | null;
  sealed: boolean;
  chosen: string[];
  score: string[];
  instructions: string;
  schema: string | null;
  shots: Record<string, { input: string; expected: string }>;
  cases: Case[];
  runs: Run[];
  sweeps: Sweep[];
  left_out: LeftOut[];
  review: Review | null;
  // Added by data.js.
  id: string;
}

interface Evidence {
  variants: VariantTable[];
  groups: Group[];
}

type Card = { markdown: string; columns: string[]; rows: string[][]; notes: string[] };

/** What follows from the evidence alone, and is easier to work out in Python. */
interface Derived {
  signed: boolean;
  card: Card | null;
  groups: { marks: Span[][]; sweeps: Sweep["words"][] }[];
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

/** What a state selects. */
interface View {
  state: State;
  /** The address named something that the page does not have. */
  stale: boolean;
  group: Group;
  /** None, one, or two to compare. */
  picked: Run[];
  columns: Run[];
  cases: Case[];
  open?: Case;
}

/** A section that stays on the page and follows the state. */
type Live = { element: HTMLElement; draw: (view: View) => void };

type Attributes = Record<string, string | number | boolean | undefined | ((event: Event) => void)>;
type Child = Node | string | number | false | null | undefined | Child[];
