"""`compare`, and its result as text, as Markdown for a pull request and as JUnit XML."""

from collections.abc import Iterator, Sequence
from math import isnan
from pathlib import Path
from textwrap import indent
from xml.etree import ElementTree

from ...scenes.common.errors import ConfigError, OutputPathError
from ...scenes.common.outputs import OutputFile, is_same_file, is_stream
from ..folder import open_run_or_baseline
from ..output.formatting import (
    escape_control_characters,
    escape_markdown,
    format_commit,
    format_heading,
    format_interval,
    format_markdown_table,
    format_number,
)
from ..output.repeats import format_mean_and_sd
from ..output.terminal import format_table
from ..storage.output_kinds import VERDICT_JUNIT, VERDICT_MARKDOWN
from ..storage.run import Run
from .gate_config import Gate
from .gate_file import resolve_gate
from .paired_tests import Change
from .regression_check import Comparison, Section, compare_runs, describe_slice

MAX_FAILURE_COUNT = 20
MAX_SLICE_COUNT = 8
MAX_MARKDOWN_LENGTH = 60_000
"""In characters. A GitHub comment is limited to 65,536."""
_VALUE_HEADINGS = ("Baseline", "Run", "Change")


def compare(
    baseline: str | Path | Run,
    run: str | Path | Run | None = None,
    *,
    systems: Sequence[str] | None = None,
    gate: Gate | str | Path | None = None,
    column: str | None = None,
    markdown: str | Path | None = None,
    junit: str | Path | None = None,
) -> Comparison:
    """Check a run against a baseline. The result has the properties `passed` and `failures`.

    Args:
        baseline: A run directory or a baseline file.
        run: A run directory or a baseline file. With `systems`, the default is `baseline`.
        systems: Two names, to check only the second system in `run` against the first in `baseline`.
        gate: The limits, or a YAML file with them. By default, those of the run's benchmark file.
        column: "corrected" or, for runs that are scored by a DCASE edition's rules, "official". It replaces the gate's.
        markdown: A Markdown file to write for a pull request.
        junit: A JUnit XML file to write.

    Raises:
        InputError: If a run is damaged, the gate is invalid, or the runs differ in test data, seed or metric version.
    """
    old_run = open_run_or_baseline(baseline)
    new_run = old_run if run is None else open_run_or_baseline(run)
    if systems is not None and (isinstance(systems, str) or len(systems) != 2):
        raise ConfigError(f"systems must be two names, that of the baseline first; got {systems!r}")
    if run is None and systems is None:
        names = ", ".join(old_run.info.system_indices)
        raise ConfigError(f"give a second run, or two systems of {old_run.folder} with --systems A B; it has {names}")
    formats = ((markdown, VERDICT_MARKDOWN, format_markdown), (junit, VERDICT_JUNIT, format_junit))
    inputs = (old_run.folder, new_run.folder, gate)
    outputs = {OutputFile(path, kind, inputs): serialize for path, kind, serialize in formats if path}
    if markdown and junit and is_same_file(markdown, junit) and not is_stream(Path(junit)):
        raise OutputPathError(f"{junit}: --markdown and --junit name the same file; give each its own")
    comparison = compare_runs(old_run, new_run, *resolve_gate(gate, column, new_run), system_names=systems or ())
    for output, serialize in outputs.items():
        output.write(serialize(comparison))
    return comparison


def format_text(comparison: Comparison) -> str:
    """Return the tables and the failures for a terminal."""
    blocks = [_join_lines(_describe_runs(comparison))]
    for section in comparison.sections:
        tables = "\n\n".join(map(format_table, _iter_tables(section)))
        if body := "\n".join(filter(None, [_join_lines(section.notes), tables])):
            blocks.append(f"{escape_control_characters(_format_title(section))}\n{indent(body, '  ')}")
    blocks.append(_join_lines([_format_outcome(comparison), *(f"- {line}" for line in _list_failures(comparison))]))
    return "\n\n".join(blocks)


def format_markdown(comparison: Comparison) -> str:
    """Return the failures, and as many tables as fit into a GitHub comment."""
    blocks = [
        f"## seldbench: {_format_outcome(comparison)}",
        "\n".join(f"- {escape_markdown(failure)}" for failure in _list_failures(comparison)),
        "  \n".join(map(escape_markdown, _describe_runs(comparison))),
    ]
    for section in comparison.sections:
        section_blocks = [*map(escape_markdown, section.notes), *map(format_markdown_table, _iter_tables(section))]
        if sum(map(len, blocks + section_blocks)) > MAX_MARKDOWN_LENGTH:
            blocks.append("The other tables do not fit in a comment. The command prints them all.")
            break
        if section_blocks:
            blocks += [f"### {escape_markdown(_format_title(section))}", *section_blocks]
    return "\n\n".join(filter(None, blocks)) + "\n"


def format_junit(comparison: Comparison) -> str:
    """Return XML with one test suite for each section and one test case for each check."""
    root = ElementTree.Element("testsuites", {"name": "seldbench compare", **_count_checks(comparison.sections)})
    for section in comparison.sections:
        title = escape_control_characters(section.title)
        suite = ElementTree.SubElement(root, "testsuite", {"name": title, **_count_checks([section])})
        for name, failure in section.checks:
            case = ElementTree.SubElement(suite, "testcase", classname=title, name=escape_control_characters(name))
            if failure:
                message = escape_control_characters(failure)
                ElementTree.SubElement(case, "failure", message=message).text = message
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode") + "\n"


def _count_checks(sections: Sequence[Section]) -> dict[str, str]:
    failures = [check.failure for section in sections for check in section.checks]
    return {"tests": str(len(failures)), "failures": str(sum(map(bool, failures))), "errors": "0"}


def _join_lines(lines: Sequence[str]) -> str:
    return "\n".join(map(escape_control_characters, lines))


def _describe_runs(comparison: Comparison) -> list[str]:
    lines = []
    sides = ("Baseline", comparison.baseline), ("Run", comparison.run)
    for (role, run), name in zip(sides, comparison.system_names or ("", ""), strict=True):
        commit = f", commit {format_commit(run.info.commit)}" if run.info.commit else ""
        lines.append(f"{role}: {name and f'{name} in '}{run.folder} ({run.info.date:%Y-%m-%d}{commit})")
    info = comparison.run.info
    variant = f" ({comparison.gate.column} values)" if len(info.variants) > 1 else ""
    return [*lines, f"Test data: {info.data}{variant}", *comparison.notes]


def _format_outcome(comparison: Comparison) -> str:
    check_count = sum(len(section.checks) for section in comparison.sections)
    if comparison.passed:
        return f"passed all {check_count} checks"
    return f"FAILED {len(comparison.failures)} of {check_count} checks"


def _list_failures(comparison: Comparison) -> list[str]:
    failures = comparison.failures
    if len(failures) <= MAX_FAILURE_COUNT:
        return failures
    return [*failures[:MAX_FAILURE_COUNT], f"... and {len(failures) - MAX_FAILURE_COUNT} more"]


def _format_title(section: Section) -> str:
    title = f"{section.title} (oracle-assisted)" if section.oracle else section.title
    before, after = section.repeat_counts or (1, 1)
    return f"{title} (repeats: {before} and {after}; mean ± SD)" if max(before, after) > 1 else title


def _iter_tables(section: Section) -> Iterator[list[list[str]]]:
    """Yield the section's tables that have rows, each with its header."""
    if section.changes:
        header = [
            "Metric",
            *_VALUE_HEADINGS,
            "95% interval",
            "p",
            "Tolerance",
            *["Seed noise"] * bool(section.seed_noise),
            "Verdict",
        ]
        yield [header, *([*_format_change(change), *_format_check(section, change)] for change in section.changes)]
    if section.slices:
        header = ["Significantly worse slices, largest loss first", "Metric", *_VALUE_HEADINGS, "95% interval", "p"]
        changes = section.distinct_slices[:MAX_SLICE_COUNT]
        yield [header, *([describe_slice(change.key), *_format_change(change)] for change in changes)]
    if changes := section.largest_changes:
        header = [f"Largest changes in {format_heading(changes[0].spec)}", *_VALUE_HEADINGS]
        yield [header, *([f"{change.key.factor} {change.key.level}", *_format_values(change)] for change in changes)]


def _format_change(change: Change) -> list[str]:
    interval = format_interval(change.low, change.high, change.spec, signed=True)
    return [format_heading(change.spec), *_format_values(change), interval, _format_p_value(change.p_value)]


def _format_p_value(p_value: float) -> str:
    if isnan(p_value):
        return ""
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def _format_values(change: Change) -> list[str]:
    sides = (change.before, change.before_sd), (change.after, change.after_sd)
    values = [format_mean_and_sd(value, sd, change.spec) for value, sd in sides]
    return [*values, format_number(change.change, change.spec, signed=True)]


def _format_check(section: Section, change: Change) -> list[str]:
    """Return the cells of the tolerance, of the seed noise if the section has any, and of the check's result."""
    name = change.key.metric
    noise = [format_number(section.seed_noise.get(name), change.spec)] if section.seed_noise else []
    if name not in section.tolerances:
        return ["", *noise, "not gated"]
    failure = next(check.failure for check in section.checks if check.name == name)
    verdict = "ok: within seed noise" if change.is_regression(section.tolerances[name]) else "ok"
    return [f"{section.tolerances[name]:g}", *noise, "FAILED" if failure else verdict]
