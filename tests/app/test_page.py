"""The configuration that the server sends for the page's components."""

import re

import pytest


@pytest.fixture
def config(app, server):
    return app.context.request.get(f"{server.url}/config").json()


def test_analytics_are_disabled(config):
    assert config["analytics_enabled"] is False


def test_help_text_has_no_options_or_parameter_references(config):
    help_texts = [component["props"].get("info") for component in config["components"]]
    help_texts = list(filter(None, help_texts))
    assert len(help_texts) > 50
    assert [text for text in help_texts if re.search(r"`|--\w", text)] == []


@pytest.mark.parametrize("setting_name", ["wavelengths", "samples", "dark", "blank"])
def test_file_setting_has_uploader_and_no_text_box(config, setting_name):
    properties = [component["props"] for component in config["components"]]
    assert f"upload-{setting_name}" in [props.get("elem_id") for props in properties]
    assert setting_name.capitalize() not in [props.get("label") for props in properties]
