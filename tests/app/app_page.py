"""The page object of the browser tests."""

import io
import time
from pathlib import Path
from zipfile import ZipFile

import numpy as np
from PIL import Image

TIMEOUT_S = 90  # only a failing test waits this long
POLL_INTERVAL_S = 0.05
VIEWPORT = {"width": 1400, "height": 1000}


def wait_until(condition, describe_failure=lambda: "timeout"):
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        assert time.monotonic() < deadline, describe_failure()
        time.sleep(POLL_INTERVAL_S)


class AppPage:
    """The app in a browser context with its own cookies."""

    def __init__(self, browser, server, **context_options):
        self.server = server
        self.violations = []  # requests to other hosts, blocked resources and script errors
        self.context = browser.new_context(viewport=VIEWPORT, **context_options)
        self.context.set_default_timeout(TIMEOUT_S * 1000)
        self.page = self.context.new_page()
        self.page.on("request", self._record_external_request)
        self.page.on("console", self._record_blocked_resource)
        self.page.on("pageerror", lambda error: self.violations.append(str(error)))
        self.page.goto(server.url)
        self.page.locator("#upload-scans .s-upload").wait_for()

    def _record_external_request(self, request):
        if not request.url.startswith((f"{self.server.url}/", "data:", "blob:")):
            self.violations.append(request.url)

    def _record_blocked_resource(self, message):
        """A resource that the security policy blocks causes a console message, not a request."""
        if "Security Policy" in message.text:
            self.violations.append(message.text)

    def open_tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def click_button(self, name, *, exact=False):
        self.page.get_by_role("button", name=name, exact=exact).filter(visible=True).first.click()

    def get_field(self, label):
        return self.page.get_by_label(label).filter(visible=True).first

    def get_slider(self, label):
        return self.get_field(f"range slider for {label}")

    def fill_field(self, label, text):
        """Fill with retries: Gradio discards input while an accordion opens for the first time."""
        field = self.get_field(label)

        def try_fill():
            field.fill(text)
            self.page.evaluate("new Promise(requestAnimationFrame)")
            return field.input_value() == text

        wait_until(try_fill)

    def upload_files(self, field_name, files):
        self._upload(field_name, files, "input:not([webkitdirectory])")

    def upload_bytes(self, field_name, name, content):
        self.upload_files(field_name, {"name": name, "mimeType": "text/plain", "buffer": content})

    def upload_directory(self, field_name, directory):
        self._upload(field_name, directory, "input[webkitdirectory]")

    def _upload(self, field_name, files, input_selector):
        uploader = self._get_uploader(field_name)
        previous_version = uploader.get_attribute("data-version")
        uploader.locator(input_selector).set_input_files(files)
        wait_until(lambda: uploader.get_attribute("data-version") != previous_version)
        wait_until(lambda: "Uploading" not in uploader.inner_text())

    def clear_upload(self, field_name):
        clear_button = self._get_uploader(field_name).locator("button")
        if clear_button.count():
            clear_button.click()
            clear_button.wait_for(state="detached")

    def drop_path(self, field_name, path):
        """Drag and drop with the DevTools protocol, since Playwright cannot drop a directory."""
        uploader = self._get_uploader(field_name)
        uploader.scroll_into_view_if_needed()
        bounds = uploader.bounding_box()
        position = {"x": bounds["x"] + 9, "y": bounds["y"] + 9}
        drag_data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
        session = self.context.new_cdp_session(self.page)
        for event_type in ("dragEnter", "dragOver", "drop"):
            event = {"type": event_type, "data": drag_data, **position}
            session.send("Input.dispatchDragEvent", event)

    def _get_uploader(self, field_name):
        return self.page.locator(f"#upload-{field_name} .s-upload")

    def read_text(self, selector):
        """Return the text of all matching elements, with normalized whitespace."""
        return " ".join("".join(self.page.locator(selector).all_text_contents()).split())

    def expect_text(self, selector, text):
        """Wait for `text`, and check that the page shows no server path.

        Playwright's `expect` is slower, because it backs off to one attempt per second.
        """
        wait_until(lambda: text in self.read_text(selector), lambda: self.read_text(selector))
        assert str(self.server.directory) not in self.page.content()

    def read_commands(self, panel_id):
        return self.page.locator(f"#{panel_id} .s-command").inner_text()

    def download_file(self, name):
        """Return the content of a download, after checking that it has no server path."""
        with self.page.expect_download() as download:
            self.page.locator(f"a[download='{name}']:visible").click()
        content = Path(download.value.path()).read_bytes()
        assert str(self.server.directory).encode() not in content
        return content

    def download_image(self, name):
        return np.asarray(Image.open(io.BytesIO(self.download_file(name))))

    def download_archive(self, name):
        """Return a downloaded ZIP, after checking that no member has a server path."""
        archive = ZipFile(io.BytesIO(self.download_file(name)))
        for member in archive.namelist():
            assert str(self.server.directory).encode() not in archive.read(member), member
        return archive

    def wait_for_image(self, selector):
        """Return the first matching image once it has loaded successfully."""
        image = self.page.locator(selector).first
        wait_until(lambda: image.evaluate("image => image.complete && image.naturalWidth > 0"))
        return image

    def drag_on_image(self, selector, *points):
        """Drag through `points`, in fractions of the image's size. A single point is a click."""
        image = self.wait_for_image(selector)
        image.scroll_into_view_if_needed()
        bounds = image.bounding_box()
        start, *waypoints = [
            (bounds["x"] + x * bounds["width"], bounds["y"] + y * bounds["height"])
            for x, y in points
        ]
        self.page.mouse.move(*start)
        self.page.mouse.down()
        for waypoint in waypoints:
            self.page.mouse.move(*waypoint, steps=3)
        self.page.mouse.up()
