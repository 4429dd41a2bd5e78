"""`hedgerow reproduce`: test the claims of the two sources."""

from __future__ import annotations

import dataclasses
import sys
import textwrap
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hedgerow import _core
from hedgerow._extras import require
from hedgerow._progress import progress_bar
from hedgerow.cli.common import JsonOption, print_json, print_table

if TYPE_CHECKING:
    from hedgerow.reproduction import Check, Finding

_USUAL_FOLDER = Path("hedgerow-figures")
_MEANINGS = {
    "near": "the exponent misses by at most {margin}, as lower-order terms or chance can make it",
    "unclear": "the exponent misses by more than {margin}, but its 95% interval comes that close",
}


def reproduce(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="Experiments; all by default.")
    ] = None,
    show_list: Annotated[bool, typer.Option("--list", help="List the experiments.")] = False,
    quick: Annotated[bool, typer.Option("--quick", help="Use an eighth of the seeds.")] = False,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="Pick other random draws.")] = 0,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Processes to use.  [default: one for each CPU]")
    ] = None,
    figures: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help=f"Where figures go.  [default: {_USUAL_FOLDER}]"),
    ] = None,
    no_figures: Annotated[bool, typer.Option("--no-figures", help="Write no files.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Test each claim of the paper and the talk: claimed against fitted rates, and a figure.

    A claim "holds" if the measurement agrees with it to two decimals. An exponent that misses by
    at most 0.1, as logarithms and lower-order terms can make it, is "near". One that misses by
    more "fails", or is "unclear" if its 95% interval reaches that margin. The exit status is 1 if
    a claim fails, other than a known erratum.

    Example: hedgerow reproduce theorem-2 comparison
    """
    from hedgerow import reproduction

    claims = {name: reproduction.claim(name) for name in names or reproduction.EXPERIMENTS}
    if show_list:
        return print_json(claims) if as_json else print_table(["name", "claim"], claims.items())
    folder = None if no_figures else _prepared_folder(figures)
    findings: list[Finding] = []
    jobs = jobs or _core.numerics.thread_count()
    coming = reproduction.reproduce_each(list(claims), seed=seed, quick=quick, jobs=jobs)
    for name in claims:
        with progress_bar(name, len(claims)) as report:
            report(len(findings))
            findings.append(next(coming))
            if folder:
                findings[-1].save_figure(folder / f"{name}.png")
        if not as_json:
            _print_finding(findings[-1])
    coming.close()
    if as_json:
        print_json([_as_dict(finding) for finding in findings])
    else:
        print(_tally(findings) + (f" Figures are in {folder}." if folder else ""))
    if failed := [finding.name for finding in findings if finding.failed]:
        raise ValueError(f"a claim fails in {', '.join(failed)}")
    return None


def _prepared_folder(given: Path | None) -> Path | None:
    """Finds out before the experiments, not after them, whether figures can be written."""
    try:
        require("matplotlib", "plot")
    except ModuleNotFoundError as error:
        if given:
            raise
        print(f"hedgerow: no figures, since {error}", file=sys.stderr)
        return None
    folder = given or _USUAL_FOLDER
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _print_finding(finding: Finding) -> None:
    print(f"{finding.name}: {finding.claim}")
    print_table(["", "claimed", "measured", "verdict", "quantity"], map(_row, finding.checks))
    for verdict, meaning in _MEANINGS.items():
        if check := next((c for c in finding.checks if c.verdict == verdict), None):
            print(f"  {verdict.capitalize()}: {meaning.format(margin=check.tolerance)}.")
    for check in finding.checks:
        if check.erratum:
            print(textwrap.indent(textwrap.fill(f"Erratum: {check.erratum}", 96), "  "))
    print(flush=True)


def _row(check: Check) -> list[str]:
    measured = f"{check.measured:z.2f}" + (f" +- {check.error:.2f}" if check.error >= 0.005 else "")
    verdict = check.verdict if check.verdict in ("holds", "near") else check.verdict.upper()
    return ["", f"{check.relation} {check.claimed:g}", measured, verdict, check.quantity]


def _tally(findings: list[Finding]) -> str:
    checks = [check for finding in findings for check in finding.checks]
    counts: Counter[str] = Counter(check.verdict for check in checks)
    errata = sum(check.verdict == "fails" for check in checks if check.erratum)
    known = f" (known errata: {errata})" if errata else ""
    verdicts = ("holds", "near", "unclear", "fails")
    return ". ".join(f"{name.capitalize()}: {counts[name]}" for name in verdicts) + f"{known}."


def _as_dict(finding: Finding) -> dict[str, Any]:
    return {
        "name": finding.name,
        "claim": finding.claim,
        "checks": [{**dataclasses.asdict(c), "verdict": c.verdict} for c in finding.checks],
        "curves": [
            {
                "label": curve.label,
                "x_label": panel.x_label,
                "y_label": panel.y_label,
                "x": curve.x,
                "mean": curve.mean,
                "error": curve.error,
            }
            for panel in finding.panels
            for curve in panel.curves
        ],
    }
