"""The Report tab: builds an incident report from the client's results and uploaded results."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import gradio as gr

from slickscope import report
from slickscope.app import archives, command_lines, rendering
from slickscope.app.clients import ClientState
from slickscope.app.components.layout import create_action_buttons, create_result_panel, create_tab
from slickscope.app.components.uploader import Uploader, clear_on_change
from slickscope.app.events import EventBinder, EventContext, Updates
from slickscope.app.naming import RESULTS_DIRECTORY_NAME
from slickscope.app.uploads import UploadField
from slickscope.core.errors import UsageError
from slickscope.demo import demo
from slickscope.report.exports import EXPORTS

EARLIER_RESULTS_FIELD = UploadField(
    "earlier", "Earlier results", "ZIPs or directories of results to include."
)
DESCRIPTION = "A one-page incident report, with slick exports for GIS and drift models."
PLACEHOLDER = "Results from the other tabs are listed here. Create a report, or try an example."
REPORT_FILE_NAME = "report.html"


class ReportTab:
    """Builds the tab and handles its events."""

    def __init__(self, events: EventBinder) -> None:
        self._build_layout(events)
        self._bind_events(events)

    def _build_layout(self, events: EventBinder) -> None:
        with create_tab("Report", DESCRIPTION) as layout:
            self._tab = layout.tab
            with layout.input_column:
                self._result_checkboxes = gr.CheckboxGroup(
                    [], label="Results from the other tabs", visible=False
                )
                self._earlier_results = Uploader(events, EARLIER_RESULTS_FIELD)
                self._title = gr.Textbox(label="Title", placeholder="Incident name", max_lines=1)
                self._report_button, self._example_button = create_action_buttons("Create report")
            with layout.result_column:
                self._panel = create_result_panel("report", PLACEHOLDER)

    def _bind_events(self, events: EventBinder) -> None:
        panel = self._panel
        checkboxes = self._result_checkboxes
        clear_on_change(events, panel, PLACEHOLDER, [self._earlier_results])
        events.bind(
            [self._tab.select], self._refresh_choices, panel, outputs=[checkboxes], queue=False
        )
        events.bind(
            [self._report_button.click], self._run_report, panel, inputs=[checkboxes, self._title]
        )
        events.bind([self._example_button.click], self._run_example, panel)

    def _refresh_choices(self, context: EventContext) -> Updates:
        """List the client's results. Simulated ones are preselected only if there are no others."""
        results = context.client.results
        choices = [(key.removeprefix(f"{RESULTS_DIRECTORY_NAME}/"), key) for key in results]
        real_keys = [key for key, result in results.items() if not result.is_simulated]
        update = gr.update(choices=choices, value=real_keys or list(results), visible=bool(results))
        return {self._result_checkboxes: update}

    def _run_example(self, context: EventContext) -> Updates:
        directory = context.client.examples_directory / "report" / "incident"
        if not directory.exists():
            context.report_progress("Simulating an incident", 0)
            demo(directory)
        command = command_lines.format_command(context.client, "demo", ["-o", directory])
        return self._present_report(context, [directory], setup_commands=[command])

    def _run_report(self, context: EventContext) -> Updates:
        selected_keys = context.values[self._result_checkboxes]
        directories = _get_selected_directories(context.client, selected_keys)
        directories += self._earlier_results.get_upload(context).list_top_level_paths()
        if not directories:
            raise UsageError("No results to report. Select a result, or upload earlier results.")
        title = context.values[self._title].strip() or None
        return self._present_report(context, directories, title=title)

    def _present_report(
        self,
        context: EventContext,
        directories: list[Path],
        *,
        title: str | None = None,
        setup_commands: Sequence[str] = (),
    ) -> Updates:
        """Write and render the report. `setup_commands` are displayed before its command line."""
        client = context.client
        context.report_progress("Writing the report", 0.5)
        output_directory = client.replace_output_subdirectory("report") / "report"
        output_directory.mkdir()
        incident_report = report.report(
            directories, output_directory / REPORT_FILE_NAME, title=title
        )
        page_path, *export_paths = incident_report.files
        archive_path = output_directory.with_name("incident-report.zip")
        archives.create_archive([output_directory], archive_path)

        descriptions = {page_path: "The report: one offline page that embeds the exports"}
        for path, export in zip(export_paths, EXPORTS, strict=True):
            descriptions[path] = export.purpose
        descriptions[archive_path] = "All of these files"

        arguments = [
            *directories,
            *command_lines.format_option("-o", REPORT_FILE_NAME),
            *command_lines.format_option("--title", title),
        ]
        command = command_lines.format_command(client, "report", arguments)
        fragments = [
            rendering.render_download_grid(client, descriptions),
            rendering.render_iframe(client.get_download_url(page_path), "Incident report"),
            rendering.render_commands([*setup_commands, command]),
        ]
        return {self._panel: "".join(fragments)}


def _get_selected_directories(client: ClientState, selected_keys: Iterable[str]) -> list[Path]:
    """Return the selected result directories, or their run's directory if all of it is selected.

    The displayed command must name the run's directory where it can, because the CLI gives the
    result of loose scans a different name than the app does.
    """
    results = client.results
    selected_directories = [results[key].directory for key in selected_keys if key in results]
    partially_selected_runs = {
        result.directory.parent
        for result in results.values()
        if result.directory not in selected_directories
    }
    directories = [
        directory if directory.parent in partially_selected_runs else directory.parent
        for directory in selected_directories
    ]
    return list(dict.fromkeys(directories))
