"""What was done otherwise under each old version. Standard library only: verify.py holds it too.

Stored files count their versions. Code looks a count up here once, and then asks for a quirk by
its name. Today's behaviour is `Quirks()`, in which every quirk is off.
"""

from math import inf
from typing import NamedTuple

GRADING_VERSION = 4  # of a new manifest
GRADING_VERSIONS = range(1, GRADING_VERSION + 1)
DIAGNOSTICS = 2  # of a new run: the labels and checks that change no outcome
DIAGNOSTIC_VERSIONS = range(1, DIAGNOSTICS + 1)


class Quirks(NamedTuple):
    # A manifest's grading version.
    drops_bracketed_rules: bool = False  # the rule of a field such as `weight [kg]` is lost
    dots_enclose: bool = False  # the field `No. of items` is taken for a part of `No`
    first_group_only: bool = False  # `extract` reads its first group, even if that took no part
    python_patterns: bool = False  # a schema's patterns are Python's, and not ECMA-262
    ignores_draft: bool = False  # every schema is read as 2020-12, where 1.0 is an integer
    requires_blank_fields: bool = False  # an optional field must be there, though its cell is blank
    keeps_cell_blanks: bool = False  # those around an answer's cell are a part of the answer
    totals_are_cases: bool = False  # a last row of "Total" and numbers is put to the model
    flattens_conversations: bool = False  # without conversation = true, messages go as JSON text
    compares_code_points: bool = False  # an accent as a character of its own makes another text
    contains_within_words: bool = False  # `contains` finds 18 in 180
    no_turkish_case: bool = False  # I folds only to i, and a dotted capital to no plain i
    checks_absent_fields: bool = False  # a case without a field passes that field's check
    grades_later_thoughts: bool = False  # only a thought that opens a reply is set aside
    loose_formats: bool = False  # `@` is an e-mail address, and a UUID may have more hyphens
    json_as_text: bool = False  # with no schema, an expected list must match to the last blank
    choices_as_typed: bool = False  # their blanks stay, and of two equal ones only one is right
    labels_as_typed: bool = False  # an expected `Spam` is not the schema's `spam`
    blank_adds_space: bool = False  # `_flower` is scored as `Sun flower`
    default_cap: bool = False  # a suite that names no max_tokens cuts answers off at 256
    always_starts: bool = False  # a scored text follows a start token, though the model has none
    rare_strata_first: bool = False  # a stratified sample takes one case of each value, at any size
    ignores_tools: bool = False  # tools.json, or a column of tools, makes no suite of tool calls
    # A run's diagnostics.
    no_lenient_label: bool = False  # for an answer that is right but for its decoration
    no_nested_checks: bool = False
    # A sweep's format.
    no_extent: bool = False  # it does not say which cases and suites it covers
    no_peak_memory: bool = False
    no_kl_interval: bool = False  # nor the number of cases behind the divergence
    rough_cases_needed: bool = False  # see power.py
    names_level_at_chance: bool = False  # even where the reference may be guessing
    any_fall_is_better: bool = False  # of a level's perplexity, however far below the reference's
    no_choosing: bool = False  # nothing about its files, its arithmetic, or which level to take
    # A bundle's edition.
    fewer_page_keys: bool = False  # see pages.py
    rank_is_tier: bool = False  # in the README's heading
    subset_unsaid: bool = False  # the heading of a score does not say that it is a subset's
    short_sweep_table: bool = False  # without the change, its interval and the cases needed
    verdict_without_thought: bool = False  # on a thinking variant whose thoughts are all empty
    missing_models_unsaid: bool = False  # those chosen in advance, of which it has no run
    sweeps_as_stored: bool = False  # an old one may name a level though its reference is at chance
    no_versions: bool = False  # it does not say that a suite was edited between two manifests
    tabs_by_digest: bool = False  # and not by when each manifest was first run
    numbered_by_rank: bool = False  # a model's attempts; and its name is never shortened
    review_by_manifest: bool = False  # and not over all the runs of a suite
    reused_votes_again: bool = False  # in a review, an answer counts in each run that has it
    no_data_document: bool = False  # the README's tables are a format too: see readmes.py


def quirks_of(
    *,
    grading_version: float = inf,
    diagnostics: float = inf,
    sweep_format: float = inf,
    edition: float = inf,
) -> Quirks:
    """Each quirk with the last version that had it. A counter left out is the newest."""
    return Quirks(
        drops_bracketed_rules=grading_version <= 1,
        dots_enclose=grading_version <= 1,
        first_group_only=grading_version <= 2,
        python_patterns=grading_version <= 2,
        ignores_draft=grading_version <= 2,
        requires_blank_fields=grading_version <= 2,
        keeps_cell_blanks=grading_version <= 3,
        totals_are_cases=grading_version <= 3,
        flattens_conversations=grading_version <= 3,
        compares_code_points=grading_version <= 3,
        contains_within_words=grading_version <= 3,
        no_turkish_case=grading_version <= 3,
        checks_absent_fields=grading_version <= 3,
        grades_later_thoughts=grading_version <= 3,
        loose_formats=grading_version <= 3,
        json_as_text=grading_version <= 3,
        choices_as_typed=grading_version <= 3,
        labels_as_typed=grading_version <= 3,
        blank_adds_space=grading_version <= 3,
        default_cap=grading_version <= 3,
        always_starts=grading_version <= 3,
        rare_strata_first=grading_version <= 3,
        ignores_tools=grading_version <= 3,
        no_lenient_label=diagnostics <= 1,
        no_nested_checks=diagnostics <= 1,
        no_extent=sweep_format <= 1,
        no_peak_memory=sweep_format <= 1,
        no_kl_interval=sweep_format <= 1,
        rough_cases_needed=sweep_format <= 1,
        names_level_at_chance=sweep_format <= 2,
        any_fall_is_better=sweep_format <= 2,
        no_choosing=sweep_format <= 2,
        fewer_page_keys=edition <= 1,
        rank_is_tier=edition <= 1,
        subset_unsaid=edition <= 1,
        short_sweep_table=edition <= 1,
        verdict_without_thought=edition <= 2,
        missing_models_unsaid=edition <= 2,
        sweeps_as_stored=edition <= 2,
        no_versions=edition <= 2,
        tabs_by_digest=edition <= 2,
        numbered_by_rank=edition <= 2,
        review_by_manifest=edition <= 2,
        reused_votes_again=edition <= 2,
        no_data_document=edition <= 2,
    )
