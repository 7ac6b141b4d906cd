"""Forms that are generated from a `Settings` class."""

from collections.abc import Collection, Mapping
from dataclasses import fields

import gradio as gr

from slickscope.app.components.controls import Control, InputComponent, create_control
from slickscope.app.components.uploader import Uploader
from slickscope.app.events import EventBinder, EventContext, Trigger, Updates
from slickscope.app.uploads import UploadField
from slickscope.core.settings import Settings, get_option

PROBABILITY_CHOICES = [("no", 0.0), ("half", 0.5), ("yes", 1.0)]


class SettingsForm[SettingsType: Settings]:
    """The controls of a settings class. Each is placed in the layout block that is open."""

    def __init__(self, events: EventBinder, settings_type: type[SettingsType]) -> None:
        self._events = events
        self._settings_type = settings_type
        self._defaults = settings_type()
        self._fields = {setting.name: setting for setting in fields(settings_type)}
        self.controls: dict[str, Control] = {}
        self.uploaders: dict[str, Uploader] = {}

    @property
    def components(self) -> list[InputComponent]:
        """The components that an event must list as inputs to call `read_settings`."""
        return [component for control in self.controls.values() for component in control.components]

    @property
    def change_triggers(self) -> list[Trigger]:
        return [component.change for component in self.components]

    def add_controls(self, *names: str) -> None:
        """Add the default control of each setting in `names`."""
        for name in names:
            setting = self._fields[name]
            label, help_text = self._describe_setting(name)
            if get_option(setting).is_path:
                # Never a text box, which would give users access to the server's files.
                field = UploadField(name, label, help_text, multiple=False)
                self.uploaders[name] = Uploader(self._events, field)
            else:
                default = getattr(self._defaults, name)
                self.controls[name] = create_control(setting, default, label, help_text)

    def add_remaining_controls(self, *, exclude: Collection[str] = ()) -> None:
        """Add a control for each setting that has none and is not in `exclude`."""
        skipped_names = {*self.controls, *self.uploaders, *exclude}
        self.add_controls(*(name for name in self._fields if name not in skipped_names))

    def add_slider(
        self,
        name: str,
        *,
        step: float,
        maximum: float | None = None,
        value: float | None = None,
        interactive: bool | None = None,
    ) -> gr.Slider:
        """Add a slider. `maximum` and `value` default to the setting's upper bound and default."""
        option = get_option(self._fields[name])
        maximum = maximum or option.high
        assert option.low is not None
        assert maximum is not None
        label, help_text = self._describe_setting(name)
        slider = gr.Slider(
            option.low,
            maximum,
            getattr(self._defaults, name) if value is None else value,
            step=step,
            label=label,
            info=help_text,
            interactive=interactive,
            buttons=[],
        )
        self.controls[name] = Control([slider])
        return slider

    def add_probability_radios(self, *names: str) -> None:
        """Add the choices "no", "half" and "yes" for each probability setting in `names`."""
        for name in names:
            label, help_text = self._describe_setting(name)
            default = getattr(self._defaults, name)
            radio = gr.Radio(PROBABILITY_CHOICES, value=default, label=label, info=help_text)
            self.controls[name] = Control([radio])

    def read_settings(self, context: EventContext, **overrides: object) -> SettingsType:
        """Validate the controls' values and `overrides`. An empty control gives the default."""
        values: dict[str, object] = {
            name: uploader.get_optional_path(context) for name, uploader in self.uploaders.items()
        }
        for name, control in self.controls.items():
            component_values = [context.values[component] for component in control.components]
            values[name] = control.to_setting(*component_values)
        values |= overrides
        return self._settings_type(
            **{name: value for name, value in values.items() if value not in (None, "")}
        )

    def make_updates(self, values: Mapping[str, object]) -> Updates:
        """Return the component updates that display `values`, which are keyed by setting name."""
        updates: Updates = {}
        for name, value in values.items():
            control = self.controls[name]
            updates.update(zip(control.components, control.to_component_values(value), strict=True))
        return updates

    def _describe_setting(self, name: str) -> tuple[str, str]:
        """Return the label and the help text of the setting `name`."""
        labels = self._events.labels
        return labels.get_label(name), labels.format_help(get_option(self._fields[name]).help)
