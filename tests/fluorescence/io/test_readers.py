import pytest

from slickscope.core.errors import InputError
from slickscope.fluorescence import read
from slickscope.fluorescence.io.readers import iterate_spectra
from slickscope.fluorescence.settings import ReadSettings

SCAN = "300,10\n301,40\n302,20\n"


def test_iterate_spectra_expands_directories_and_continues_after_errors(write_file):
    directory = write_file("day/a.txt", SCAN).parent
    repeated_path = write_file("day/b.txt", SCAN)
    write_file("day/c.txt", SCAN + "303,x\n304,1\n")
    write_file("day/LICENSE.txt", "Free")
    notes_path = write_file("day/notes.txt", "Cloudy")
    inputs = [directory, write_file("night/a.txt", SCAN), repeated_path]
    warnings = []

    first, second, error, last = iterate_spectra(inputs, ReadSettings(), warnings.append)

    assert [spectra.sample[0] for spectra in (first, second, last)] == ["day_a", "b", "night_a"]
    assert isinstance(error, InputError)
    assert "c.txt: row 4" in str(error)
    assert len(warnings) == 1
    assert str(notes_path) in warnings[0]


def test_directory_without_spectra_is_rejected(write_file):
    with pytest.raises(InputError, match="no spectra"):
        read(write_file("empty/README.txt", "Nothing").parent)


def test_measurement_name_collision_is_renamed_only_if_step_repeats(write_file):
    template = "measurement,sample,excitation_nm,400,410\nscan1,scan1,{},1,2\n"
    first = write_file("day1/t.csv", template.format(300))
    same_step = write_file("day2/t.csv", template.format(300))
    next_step = write_file("more.csv", template.format(320))
    with pytest.warns(UserWarning, match="measurement scan1"):
        assert read([first, same_step]).measurement.tolist() == ["scan1", "day2_t_scan1"]
    assert read([first, next_step]).measurement_indices.tolist() == [0, 0]
