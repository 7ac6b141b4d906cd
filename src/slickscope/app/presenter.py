"""Store the results of one run, and render them with their download links."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from uuid import uuid4

from slickscope.app import archives, rendering
from slickscope.app.clients import StoredResult
from slickscope.app.events import EventContext
from slickscope.app.labels import typeset_units
from slickscope.app.uploads import Upload
from slickscope.core.detection import Detection, Slick
from slickscope.core.errors import InputError
from slickscope.core.io.results import get_window_name, write
from slickscope.core.series import Series

HIDDEN_SLICK_PROPERTIES = ("time", "centroid", "centroid_px")


class ResultPresenter:
    """Presents the results of one run on `source`: an upload, or a file in the data directory."""

    def __init__(self, context: EventContext, sensor: str, source: Upload | Path) -> None:
        self._context = context
        self._client = context.client
        self._sensor = sensor
        self._input_key: object
        if isinstance(source, Upload):
            self._uploads = [source]
            self._input_key = (source.field.name, source.version)
        else:
            self._uploads = []
            self._input_key = source
        self.is_simulated = any(upload.is_example for upload in self._uploads)
        self._result_directories: list[Path] = []
        self._summaries: dict[str, str] = {}  # by result name
        self._asset_directory = self._client.replace_output_subdirectory(f"assets-{sensor}")

    @property
    def run_directory(self) -> Path:
        """The parent of this run's result directories, which is the command's `-o`."""
        name = f"simulated-{self._sensor}" if self.is_simulated else self._sensor
        return self._client.get_run_directory(name, self._input_key)

    def store_result(self, name: str, write_result: Callable[[Path], None]) -> Path:
        """Write the result directory `name`, register it for the report, and return its path."""
        # `name` derives from an uploaded file's name: that of the cube `...hdr` is `..`.
        directory = self.run_directory.joinpath(*archives.split_relative_path(name))
        write_result(directory)
        key = directory.relative_to(self._client.output_directory).as_posix()
        self._client.results[key] = StoredResult(directory, self._input_key, self.is_simulated)
        self._result_directories.append(directory)
        for upload in self._uploads:
            upload.has_result = True
        return directory

    def save_image(self, content: bytes, suffix: str = ".jpg") -> str:
        """Save an encoded image and return its URL, which is valid until the sensor's next run."""
        path = self._asset_directory / f"{uuid4().hex[:8]}{suffix}"
        path.write_bytes(content)
        return self._client.get_download_url(path)

    def present_detection(self, name: str, result: Detection | Series) -> str:
        """Store `result`, and render its verdict and details."""
        # A series is evaluated lazily. Writing it first evaluates it once, with progress.
        details = self.present_details(name, result)
        summary = result.format_summary()
        self._summaries[name] = f"{name}: {self._format_text(summary)}"
        return self.render_verdict(result.verdict, summary, name) + details

    def present_details(self, name: str, result: Detection | Series) -> str:
        """Store `result`, and render its overview, tables and files (a series' last window)."""

        def write_result(directory: Path) -> None:
            write(
                result,
                directory,
                overwrite=True,
                simulated=self.is_simulated,
                progress=self._context.report_progress,
            )

        directory = self.store_result(name, write_result)
        track_rows = []
        if isinstance(result, Series):
            directory /= get_window_name(len(result))
            track_rows = [track.get_properties() for track in result.tracks]
        slick_rows = [
            _make_slick_row(number, slick) for number, slick in enumerate(result.slicks, start=1)
        ]
        overview_url = self._client.get_download_url(directory / "overview.png")
        fragments = [
            rendering.render_warnings(map(self._context.format_message, result.last.warnings)),
            rendering.render_figure(overview_url, "Slick outlines"),
            self.render_table("Slicks", slick_rows),
            self.render_table("Tracks", track_rows),
            rendering.render_downloads(self._client, sorted(directory.iterdir())),
        ]
        return "".join(fragments)

    def run_jobs(self, jobs: Mapping[str, Callable[[], str]]) -> str:
        """Run each job, and render the errors followed by the results.

        A job calls `present_detection` with its key in `jobs`, and returns HTML. An invalid input
        does not stop the other jobs. Multiple results are collapsed under their summaries.
        """
        html_by_name = {}
        errors = []
        for index, (name, job) in enumerate(jobs.items()):
            self._context.report_progress("Detecting oil", index / len(jobs))
            try:
                html_by_name[name] = job()
            except InputError as error:
                errors.append(self._context.render_error(error))
        if len(html_by_name) > 1:
            html_by_name = {
                name: rendering.render_collapsible(self._summaries[name], html)
                for name, html in html_by_name.items()
            }
        return "".join([*errors, *html_by_name.values()])

    def render_verdict(self, style: str, text: str, name: str, detail: str = "") -> str:
        return rendering.render_verdict(
            style,
            self._format_text(text),
            name=name,
            is_simulated=self.is_simulated,
            detail=self._format_text(detail),
        )

    def render_table(self, heading: str, rows: Sequence[Mapping[str, object]]) -> str:
        return rendering.render_table(heading, [self._format_reason(row) for row in rows])

    def render_footer(self, commands: Sequence[str]) -> str:
        """Render a ZIP of the stored results and `commands`, or nothing if there are no results."""
        if not self._result_directories:
            return ""
        archive_path = self._asset_directory / f"{self._sensor}-results.zip"
        archives.create_archive(self._result_directories, archive_path)
        html = rendering.render_downloads(self._client, [archive_path], is_highlighted=True)
        return html + rendering.render_commands(commands, self._uploads)

    def _format_text(self, text: str) -> str:
        return typeset_units(self._context.format_message(text))

    def _format_reason(self, row: Mapping[str, object]) -> Mapping[str, object]:
        """Format the `reason` column, a library message. Other columns may hold user text."""
        reason = row.get("reason")
        return {**row, "reason": self._format_text(reason)} if isinstance(reason, str) else row


def _make_slick_row(number: int, slick: Slick) -> dict[str, object]:
    row: dict[str, object] = {"slick": number}
    for name, value in slick.get_properties().items():
        if name not in HIDDEN_SLICK_PROPERTIES:
            row[name] = value
    if slick.centroid:
        longitude, latitude = slick.centroid
        row["position"] = f"{latitude:.5f}, {longitude:.5f}"
    return row
