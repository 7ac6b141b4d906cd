"""The Fluorescence tab: identifies a spill's spectra with a library, or matches suspects."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from slickscope import fluorescence
from slickscope.app import command_lines, rendering
from slickscope.app.components.forms import SettingsForm
from slickscope.app.components.layout import create_action_buttons, create_result_panel, create_tab
from slickscope.app.components.uploader import Uploader, clear_on_change
from slickscope.app.events import EventBinder, EventContext, Updates
from slickscope.app.examples import simulate_example
from slickscope.app.presenter import ResultPresenter
from slickscope.app.uploads import UploadField
from slickscope.core.model_files import Model
from slickscope.fluorescence.pipeline.results import Findings
from slickscope.fluorescence.settings import (
    IdentifySettings,
    MatchSettings,
    ReadSettings,
    SimulateSettings,
    TrainSettings,
)

QUERY_FIELD = UploadField("spectra", "Spill spectra", "A spectra table, or spectrometer files.")
LIBRARY_FIELD = UploadField(
    "library", "Library", "Labelled spectra of reference oils. Or upload a model, below."
)
SUSPECTS_FIELD = UploadField(
    "suspects", "Suspect spectra", "A spectra table, preferably with replicates."
)
STANDARDS_FIELD = UploadField(
    "standards", "Standards", "Remeasured library samples, for drift correction."
)
MODEL_FIELD = UploadField(
    "fluorescence-model", "Fluorescence model", "Used instead of the library.", multiple=False
)
LABELS = {"model": MODEL_FIELD.label, "suspects": SUSPECTS_FIELD.label}
EXAMPLE_SETTINGS = SimulateSettings(count=12)
PLACEHOLDER = "Upload a spill's spectra and a library and press “Identify”, or try an example."
TRAINED_MODEL_PATH = Path("library.zip")  # exists only in the displayed command lines
MAX_PLOTTED_MEASUREMENTS = 12
MAX_EXPANDED_MEASUREMENTS = 2


class FluorescenceTab:
    """Builds the tab and handles its events."""

    def __init__(self, events: EventBinder) -> None:
        events = events.with_labels(LABELS)
        self._build_layout(events)
        # The uploaders that the example fills, with the glob pattern of their files.
        self._example_patterns = {
            self._query: "spills/spill[45].txt",
            self._library: "library.csv",
            self._suspects: "ships/suspects.csv",
            self._read_form.uploaders["dark"]: "spills/dark.txt",
        }
        self._bind_events(events)

    def _build_layout(self, events: EventBinder) -> None:
        self._read_form = SettingsForm(events, ReadSettings)
        self._train_form = SettingsForm(events, TrainSettings)
        self._identify_form = SettingsForm(events, IdentifySettings)
        self._match_form = SettingsForm(events, MatchSettings)
        with create_tab("Fluorescence", "Which oil is this?") as layout:
            with layout.input_column:
                self._query = Uploader(events, QUERY_FIELD)
                self._library = Uploader(events, LIBRARY_FIELD)
                self._identify_button, self._example_button = create_action_buttons("Identify")
                with gr.Accordion("Match against suspects", open=False):
                    self._suspects = Uploader(events, SUSPECTS_FIELD)
                    self._match_button = gr.Button("Match", variant="primary")
                    self._match_form.add_controls("risk")
                with gr.Accordion("Corrections to the spill's spectra", open=False):
                    self._read_form.add_remaining_controls()
                    self._standards = Uploader(events, STANDARDS_FIELD)
                with gr.Accordion("Method and model", open=False):
                    self._identify_form.add_controls("confidence")
                    self._train_form.add_controls("method", "split")
                    self._model = Uploader(events, MODEL_FIELD)
            with layout.result_column:
                self._panel = create_result_panel("fluorescence", PLACEHOLDER)

    def _bind_events(self, events: EventBinder) -> None:
        panel = self._panel
        read_inputs = self._read_form.components
        inputs = [*read_inputs, *self._identify_form.components, *self._train_form.components]
        match_inputs = [*read_inputs, *self._match_form.components]
        listings = [uploader.component for uploader in self._example_patterns]
        events.bind([self._identify_button.click], self._run_identification, panel, inputs=inputs)
        events.bind([self._match_button.click], self._run_matching, panel, inputs=match_inputs)
        events.bind(
            [self._example_button.click], self._run_example, panel, inputs=inputs, outputs=listings
        )

        uploaders = [self._query, self._library, self._suspects, self._standards, self._model]
        uploaders += self._read_form.uploaders.values()
        clear_on_change(events, panel, PLACEHOLDER, uploaders)
        triggers = [uploader.changed for uploader in self._example_patterns]
        events.bind(triggers, self._clear_example, panel, outputs=listings, queue=False)

    def _run_example(self, context: EventContext) -> Updates:
        example = simulate_example(
            context,
            fluorescence.simulate,
            EXAMPLE_SETTINGS,
            sensor="fluorescence",
            tab_name="fluorescence",
        )
        updates: Updates = {}
        for uploader, pattern in self._example_patterns.items():
            paths = sorted(example.directory.glob(pattern))
            uploader.get_upload(context).set_example(paths, example.command)
            updates |= uploader.refresh_listing(context)
        return updates | self._run_identification(context)

    def _clear_example(self, context: EventContext) -> Updates:
        """Remove all example files, so that real spectra are never combined with simulated ones."""
        updates: Updates = {}
        for uploader in self._example_patterns:
            upload = uploader.get_upload(context)
            if upload.is_example:
                upload.clear()
            updates |= uploader.refresh_listing(context)
        return updates

    def _run_identification(self, context: EventContext) -> Updates:
        query_paths = self._query.get_upload(context).require_input_paths()
        standard_paths = self._standards.get_upload(context).list_input_paths()
        read_settings = self._read_form.read_settings(context)
        settings = self._identify_form.read_settings(context, **asdict(read_settings))

        model: Model | Path
        if model_path := self._model.get_optional_path(context):
            model = model_path
            setup_commands = []
        else:
            model, train_command = self._train_model(context, read_settings.scatter_nm)
            model_path = TRAINED_MODEL_PATH
            setup_commands = [train_command]

        context.report_progress("Identifying", 0.5)
        findings = fluorescence.identify(
            query_paths,
            model,
            standards=standard_paths or None,
            warn=context.add_warning,
            **asdict(settings),
        )
        arguments = [
            *command_lines.abbreviate_paths(query_paths),
            *command_lines.format_option("--model", model_path),
            *command_lines.format_repeated_option("--standards", standard_paths),
            *command_lines.format_settings(settings),
        ]
        return self._present_findings(context, findings, "identify", arguments, setup_commands)

    def _train_model(self, context: EventContext, scatter_nm: float | None) -> tuple[Model, str]:
        """Return the cached model of the uploaded library, and the command that trains it."""
        upload = self._library.get_upload(context)
        paths = upload.require_input_paths()
        settings = self._train_form.read_settings(context, scatter_nm=scatter_nm)
        context.report_progress("Training on the library", 0)

        def train_with_warnings() -> tuple[Model, list[str]]:
            messages: list[str] = []
            model = fluorescence.train(paths, warn=messages.append, **asdict(settings))
            return model, messages

        cache_key = (upload.version, settings)
        model, warnings = context.client.get_cached("library", cache_key, train_with_warnings)
        for warning in warnings:  # they apply to every result of this model
            context.add_warning(warning)
        arguments = [
            *command_lines.abbreviate_paths(paths),
            *command_lines.format_option("-o", TRAINED_MODEL_PATH),
            *command_lines.format_settings(settings),
        ]
        return model, command_lines.format_command(context.client, "fluorescence train", arguments)

    def _run_matching(self, context: EventContext) -> Updates:
        query_paths = self._query.get_upload(context).require_input_paths()
        suspect_paths = self._suspects.get_upload(context).require_input_paths()
        library_paths = self._library.get_upload(context).list_input_paths()
        read_settings = self._read_form.read_settings(context)
        settings = self._match_form.read_settings(context, **asdict(read_settings))
        context.report_progress("Matching", 0)
        findings = fluorescence.match(
            query_paths,
            suspect_paths,
            library=library_paths or None,
            warn=context.add_warning,
            **asdict(settings),
        )
        arguments = [
            *command_lines.abbreviate_paths(query_paths),
            *command_lines.format_repeated_option("--suspects", suspect_paths),
            *command_lines.format_repeated_option("--library", library_paths),
            *command_lines.format_settings(settings),
        ]
        return self._present_findings(context, findings, "match", arguments)

    def _present_findings(
        self,
        context: EventContext,
        findings: Findings[Any],
        subcommand: str,
        arguments: Sequence[object],
        setup_commands: Sequence[str] = (),
    ) -> Updates:
        """Store and render `findings`. `setup_commands` are displayed before `subcommand`."""
        client = context.client
        # The errors of rejected files are stored in the result, and start with the file's path.
        findings = replace(findings, errors=tuple(map(client.redact_paths, findings.errors)))
        presenter = ResultPresenter(context, "fluorescence", self._query.get_upload(context))
        write_findings = partial(findings.write, overwrite=True, simulated=presenter.is_simulated)
        directory = presenter.store_result(subcommand, write_findings)
        command = command_lines.format_command(
            client, f"fluorescence {subcommand}", [*arguments, "-o", directory]
        )
        fragments = [
            *map(context.render_error, findings.errors),
            rendering.render_warnings(context.warnings),
            _render_measurements(presenter, findings),
            rendering.render_downloads(client, sorted(directory.iterdir())),
            presenter.render_footer([*setup_commands, command]),
        ]
        return {self._panel: "".join(fragments)}


def _render_measurements(presenter: ResultPresenter, findings: Findings[Any]) -> str:
    """Render a few measurements in full, or else verdict counts and collapsed details."""
    plotted_count = min(len(findings), MAX_PLOTTED_MEASUREMENTS)
    sections = [_render_measurement(presenter, findings, index) for index in range(plotted_count)]
    table = presenter.render_table("Measurements", findings.get_rows())
    if len(findings) <= MAX_EXPANDED_MEASUREMENTS:
        return "".join(html for _, html in sections) + table

    verdict_counts = Counter(finding.verdict for finding in findings).most_common()
    summary = ", ".join(f"{count:,} {verdict}" for verdict, count in verdict_counts)
    is_complete = plotted_count == len(findings)
    heading = "Details" if is_complete else f"Details of the first {plotted_count} measurements"
    fragments = [
        presenter.render_verdict("summary", summary, f"{len(findings):,} measurements"),
        table,
        rendering.render_heading(heading),
        *(rendering.render_collapsible(title, html) for title, html in sections),
    ]
    return "".join(fragments)


def _render_measurement(
    presenter: ResultPresenter, findings: Findings[Any], index: int
) -> tuple[str, str]:
    """Return the title of one measurement's section, and the HTML of its verdict and plot."""
    finding = findings.findings[index]
    title = f"{finding.measurement}: {finding.verdict}"
    detail = finding.format_summary().removeprefix(f"{title}. ")
    html = presenter.render_verdict(finding.verdict, finding.verdict, finding.measurement, detail)
    url = presenter.save_image(findings.plot(index), suffix=".png")
    caption = f"{finding.measurement} and its best candidates"
    return title, html + rendering.render_figure(url, caption, is_wide=True)
