"""The statements that the report makes, and those that it must not make."""

from dataclasses import dataclass

import pytest
from result_builders import (
    EAST_M,
    make_detection,
    make_square_mask,
    read_csv_rows,
    read_page_text,
    update_manifest,
    write_detection,
    write_findings,
)

from slickscope.core.io.results import write
from slickscope.core.series import Series
from slickscope.report import report


@dataclass(frozen=True)
class ReportContent:
    verdict: str | None
    summary: str
    page_text: str
    rows: list[dict[str, str]]

    def get_flagged_results(self, column):
        return [row["result"] for row in self.rows if row[column] == "true"]


def generate_report(results_directory):
    page_path = results_directory.with_name("report.html")
    output = report(results_directory, page_path)
    return ReportContent(
        verdict=output.verdict,
        summary=" ".join(output.summary),
        page_text=read_page_text(page_path),
        rows=read_csv_rows(page_path.with_suffix(".csv")),
    )


@pytest.fixture
def results_directory(tmp_path):
    return tmp_path / "results"


def test_areas_are_not_summed_across_observations(results_directory):
    series = Series(3, lambda index: make_detection(make_square_mask(20 * index), minutes=index))
    write(series, results_directory / "watch")
    flight_mask = make_square_mask(40, side_m=180)
    write_detection(results_directory / "flight", flight_mask, sensor="hyperspectral", minutes=5)

    content = generate_report(results_directory)

    assert "3 of 3 observations. The latest of these had 1 slick covering 40,000" in content.summary
    assert "More than one sensor observed 1 slick: radar and hyperspectral." in content.summary
    assert "had 1 slick covering 40,000 m² at 2026-06-01 12:02 UTC" in content.page_text
    assert "Largest area in one observation 40,000 m²" in content.page_text
    for summed_area in ("120,000", "152,000", "72,400"):
        assert summed_area not in content.page_text
    assert len(content.get_flagged_results("corroborated")) == 4
    assert content.get_flagged_results("current") == ["watch/0003"]


def test_maximum_and_later_clear_observations_are_reported(results_directory):
    write_detection(results_directory / "large", make_square_mask(side_m=400))
    write_detection(results_directory / "small", make_square_mask(), minutes=1)
    write_detection(results_directory / "clear", minutes=2)

    summary = generate_report(results_directory).summary

    assert "The latest of these had 1 slick covering 40,000 m²" in summary
    assert "The maximum was 1 slick covering 160,000 m²" in summary
    assert "In 1 later observation, no oil" in summary
    assert "More than one sensor" not in summary


def test_unassessed_observation_is_not_reported_as_oil_free(results_directory):
    write_detection(results_directory / "calm", reason="too little sea clutter")

    content = generate_report(results_directory)

    assert content.summary.startswith(
        "The sea could not be assessed. Radar could not assess 1 observation: too little"
    )
    assert "no oil" not in content.page_text.lower()
    assert "WGS 84" not in content.page_text  # the caption of a map
    assert content.rows == []


def test_clear_observation_does_not_override_unassessed_one(results_directory):
    write_detection(results_directory / "calm", reason="too little sea clutter")
    write_detection(results_directory / "half", observed_mask=EAST_M > 0)

    content = generate_report(results_directory)

    assert content.verdict == "cannot_assess"
    assert content.summary.startswith("No oil was found, but not every observation could be")
    assert "with 50% of the scene observed" in content.summary
    assert "WGS 84" in content.page_text


def test_slick_without_scale_has_no_area_or_position(results_directory):
    write_detection(
        results_directory, make_square_mask(), position=None, minutes=None, sensor="photo"
    )

    content = generate_report(results_directory)

    assert "1 slick of unknown area" in content.summary
    assert "cannot be mapped" in content.summary
    assert "m²" not in content.page_text
    assert [(row["area_m2"], row["longitude"]) for row in content.rows] == [("", "")]


def test_small_area_keeps_significant_digits(results_directory):
    detection = make_detection(make_square_mask(), sensor="photo", pixel_m=0.003)  # 20 x 20 pixels
    assert detection.oil_area_m2 == 0.0036
    assert detection.slicks[0].length_m == pytest.approx(0.06 * 2**0.5, abs=0.003)
    assert "0.0036 m2" in detection.format_summary()
    write(detection, results_directory)

    page_text = generate_report(results_directory).page_text

    assert "Largest area in one observation 0.0036 m²" in page_text


def test_volumes_are_not_summed_across_photos(results_directory):
    for name, volume_m3 in (("a", [0.2, 2]), ("b", [8, None])):
        directory = write_detection(results_directory / name, make_square_mask(), sensor="photo")
        update_manifest(directory, oil_volume_m3=volume_m3)

    content = generate_report(results_directory)

    assert "photo b has a volume of at least 8 m³" in content.summary
    assert "0.2 to 2 m³" in content.page_text


def test_only_matched_candidates_are_named(results_directory):
    write_findings(
        results_directory / "class",
        "class",
        ("s1", "match", "diesel"),
        ("s2", "unknown", "tar"),
        ("s3", "inconclusive", "lube"),
    )
    write_findings(results_directory / "source", "source", ("s1", "inconclusive", "Argo"))

    content = generate_report(results_directory)

    assert content.summary.startswith("Samples were analysed, but not the sea.")
    assert "1 matches the oil class diesel. A class does not name a source." in content.summary
    assert "1 inconclusive and 1 unknown" in content.summary
    assert "Source Not established" in content.page_text
    assert {"tar", "lube", "Argo"}.isdisjoint(content.page_text.split())


def test_repeated_measurements_count_as_one_sample(results_directory):
    write_findings(
        results_directory, "class", ("jar", "match", "diesel"), ("jar", "unknown", "tar")
    )

    content = generate_report(results_directory)

    assert "Of 2 measurements of 1 sample, 1 matches the oil class diesel." in content.summary
    assert "jar (m1) Match diesel 95%" in content.page_text


def test_source_match_includes_false_match_rate(results_directory):
    write_findings(results_directory, "source", ("s1", "match", "Argo"))

    content = generate_report(results_directory)

    assert "the suspect source Argo, with a false-match rate of 0.4%." in content.summary
    assert "Match Argo 0.4%" in content.page_text


def test_warnings_and_simulated_results_are_reported(results_directory):
    warning = "the sea differs from the training data."
    write_detection(results_directory / "real", make_square_mask(), warnings=(warning,))
    simulated_directory = write_detection(results_directory / "exercise", make_square_mask())
    update_manifest(simulated_directory, data="simulated")

    content = generate_report(results_directory)

    assert "Some results are simulated: exercise." in content.summary
    assert "warnings on 1 result" in content.summary
    assert warning in content.page_text
    assert content.get_flagged_results("simulated") == ["exercise"]


def test_directories_recorded_by_earlier_releases_are_omitted(results_directory):
    write_detection(results_directory, make_square_mask())
    update_manifest(
        results_directory, inputs=["/home/private/a.pol"], settings={"dark": r"C:\private\dark.txt"}
    )

    page_text = generate_report(results_directory).page_text

    assert "a.pol" in page_text
    assert "dark = dark.txt" in page_text
    assert "private" not in page_text


def test_parameter_references_are_rendered_as_plain_text(results_directory):
    write_detection(
        results_directory, reason="specify `range_m`", warnings=("try `method='paper'`",)
    )

    page_text = generate_report(results_directory).page_text

    assert "Specify range_m." in page_text
    assert "try method = paper" in page_text
    assert "`" not in page_text
