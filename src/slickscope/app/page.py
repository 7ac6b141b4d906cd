"""The page: its tabs, its theme, and the handlers for page load and unload."""

import gradio as gr

from slickscope.app.clients import ClientRegistry
from slickscope.app.components.layout import create_html
from slickscope.app.events import EventBinder, Updates
from slickscope.app.middleware import BROWSER_ID_COOKIE
from slickscope.app.tabs.fluorescence import FluorescenceTab
from slickscope.app.tabs.hyperspectral import HyperspectralTab
from slickscope.app.tabs.photo import PhotoTab
from slickscope.app.tabs.radar import RadarTab
from slickscope.app.tabs.report import ReportTab
from slickscope.app.tabs.studio import StudioTab

TAB_CLASSES = (RadarTab, HyperspectralTab, PhotoTab, FluorescenceTab, StudioTab, ReportTab)
MAX_CONCURRENT_JOBS = 4  # per event handler
HEADER_HTML = "<h1>Slickscope</h1><span>Find, map and identify oil spills</span>"


def build_page(clients: ClientRegistry) -> gr.Blocks:
    events = EventBinder(clients)

    def open_client(request: gr.Request) -> Updates:
        if BROWSER_ID_COOKIE not in request.cookies:
            raise gr.Error("The app identifies its users by a cookie. Enable cookies and reload.")
        client = clients.open_client(request.cookies[BROWSER_ID_COOKIE], request.session_hash or "")
        return {component: handler(client) for component, handler in events.load_handlers.items()}

    def close_client(request: gr.Request) -> None:
        if client := events.find_client(request):
            clients.close_client(client)

    page = gr.Blocks(title="Slickscope", analytics_enabled=False)
    with page:
        create_html(HEADER_HTML, element_id="page-header")
        for tab_class in TAB_CLASSES:
            tab_class(events)
        page.load(
            open_client, None, list(events.load_handlers), show_progress="hidden", queue=False
        )
        page.unload(close_client)
    page.queue(default_concurrency_limit=MAX_CONCURRENT_JOBS)
    return page


def build_theme() -> gr.Theme:
    """Return a theme with system fonts, because Gradio's default fonts require a download."""
    theme = gr.themes.Default(
        neutral_hue="slate",
        font=["system-ui", "Segoe UI", "Helvetica", "sans-serif"],
        font_mono=["ui-monospace", "Consolas", "monospace"],
    )
    return theme.set(
        body_text_color_subdued="*neutral_500",
        button_primary_background_fill="*primary_700",
        button_primary_background_fill_hover="*primary_800",
    )
