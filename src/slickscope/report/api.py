"""The public function `report`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from slickscope.core.detection import Verdict
from slickscope.core.errors import UsageError, format_plain_message
from slickscope.core.io.atomic import check_output_files, write_files
from slickscope.core.io.paths import PathLike
from slickscope.core.validation import validate_arguments
from slickscope.incident.association import associate_slicks
from slickscope.incident.loading import ResultSource, open_incident
from slickscope.report.embedding import Download, build_download
from slickscope.report.exports import EXPORTS
from slickscope.report.page import render_page
from slickscope.report.slick_table import SlickRow, build_rows
from slickscope.report.summary import summarize_incident

DEFAULT_TITLE = "Incident report"
PAGE_SUFFIXES = (".html", ".htm")


@dataclass(frozen=True, kw_only=True)
class Report:
    """The files and conclusions of a report. The attributes are the keys of its JSON output.

    Attributes
    ----------
    files
        The path of the page, followed by those of the exports.
    verdict
        The verdict over all observations, or None if there are only fluorescence results.
    summary
        The headline, followed by the summary's paragraphs.
    results
        The number of results. Each window of a series is one result.
    slicks
        The number of slicks. The same oil counts once for each observation that detected it.
    """

    files: tuple[Path, ...]
    verdict: Verdict | None
    summary: tuple[str, ...]
    results: int
    slicks: int

    @property
    def page(self) -> Path:
        """The path of the HTML page."""
        return self.files[0]


@validate_arguments
def report(
    results: ResultSource | Iterable[ResultSource],
    output: PathLike,
    *,
    overwrite: bool = False,
    title: str | None = None,
) -> Report:
    """Write the incident report: one HTML page, and its slicks as GeoJSON, KML, CSV and shapefiles.

    The same results and title always give the same bytes.

    Parameters
    ----------
    results
        One of the following, or a list of any of them: a directory that contains results at any
        depth; a `Detection` or `Series`; the findings of `fluorescence.identify` or
        `fluorescence.match`; a value that `read_result` returned.
    output
        The path of the page, ending in ``.html`` or ``.htm``. The exports are written to the same
        directory, with the same stem.
    overwrite
        Whether to replace an existing report. A file that was modified is never replaced.
    title
        The name of the incident. Defaults to "Incident report".

    Returns
    -------
    Report
        The paths that were written, the verdict and the summary.

    Raises
    ------
    InputError
        If a result is corrupt, or a directory contains no result.
    OutputError
        If an output file exists and cannot be replaced.

    Examples
    --------
    >>> detection = radar.detect("scans")  # doctest: +SKIP
    >>> report([detection, "results/flight"], "report.html").verdict  # doctest: +SKIP
    'oil'
    """
    page_path = Path(output)
    _check_page_suffix(page_path)
    export_paths = [export_format.get_path(page_path) for export_format in EXPORTS]
    paths = (page_path, *export_paths)
    check_output_files(paths, overwrite=overwrite)  # before the slow steps

    with open_incident(results) as incident:
        associations = associate_slicks(incident)
        summary = summarize_incident(incident, associations)
        rows = build_rows(incident, associations)
        with write_files(paths, overwrite=overwrite) as (staged_page, *staged_exports):
            downloads = _write_exports(rows, staged_exports, export_paths)
            html = render_page(
                incident,
                associations,
                title=title or DEFAULT_TITLE,
                summary=summary,
                downloads=downloads,
            )
            staged_page.write_text(html, encoding="utf-8", newline="\n")
    return Report(
        files=paths,
        verdict=incident.verdict,
        summary=tuple(map(format_plain_message, summary.format_lines())),
        results=len(incident.results),
        slicks=len(incident.slicks),
    )


def _check_page_suffix(path: Path) -> None:
    if path.suffix.lower() not in PAGE_SUFFIXES:
        suggestion = path.with_suffix(".html") if path.suffix else path / "report.html"
        raise UsageError(
            f"`output` must be the path of the page, ending in .html, got {path}. Try {suggestion}."
        )


def _write_exports(
    rows: Sequence[SlickRow], staged_paths: Sequence[Path], final_paths: Sequence[Path]
) -> list[Download]:
    """Write each export to its staging path, and return the page's download links."""
    downloads = []
    for export_format, staged, final in zip(EXPORTS, staged_paths, final_paths, strict=True):
        export_format.write(staged, rows)
        downloads.append(build_download(export_format, final.name, staged.read_bytes()))
    return downloads
