"""Settings of the demo."""

from dataclasses import dataclass

from slickscope.core.settings import Settings, declare_seed_option


@dataclass(frozen=True, kw_only=True)
class DemoSettings(Settings):
    seed: int = declare_seed_option()
