"""The base class of what `identify` and `match` return, and the directory that it writes."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from slickscope.core.errors import strip_context_directories
from slickscope.core.io.atomic import write_directory
from slickscope.core.io.input_files import describe_inputs
from slickscope.core.io.manifest import RESULT_MANIFEST
from slickscope.core.io.paths import PathLike
from slickscope.core.io.results import write_result_manifest
from slickscope.core.io.tables import write_csv
from slickscope.core.validation import validate_arguments
from slickscope.fluorescence.structures import SourceFile, Spectra, serialize_inputs


@dataclass(frozen=True, eq=False, kw_only=True)
class Findings[Finding](ABC):
    """A sequence with one finding per valid measurement.

    Attributes
    ----------
    findings
        The finding of each valid measurement.
    errors
        An error message for each input that has no finding.
    query
        The valid measurements, after preprocessing.
    """

    target_kind: ClassVar[str]  # "class" or "source", stored under the key "names"
    table_name: ClassVar[str]

    findings: tuple[Finding, ...]
    errors: tuple[str, ...]
    query: Spectra = field(repr=False)
    inputs: tuple[SourceFile, ...] = field(repr=False)
    settings: Mapping[str, Any] = field(repr=False)
    model: Mapping[str, Any] | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.findings)

    def __iter__(self) -> Iterator[Finding]:
        return iter(self.findings)

    def __getitem__(self, index: int) -> Finding:
        return self.findings[index]

    def get_summary(self) -> dict[str, Any]:
        """Return the content of `result.json`, without its provenance."""
        errors = [strip_context_directories(error) for error in self.errors]
        return {"sensor": "fluorescence", "names": self.target_kind, "refused": errors}

    @abstractmethod
    def get_rows(self) -> list[dict[str, Any]]:
        """Return the rows of the CSV table."""

    @abstractmethod
    def plot(self, index: int = 0) -> bytes:
        """Return a PNG of the measurement at `index` over its best candidates."""

    @validate_arguments
    def get_query_spectra(self, index: int) -> Spectra:
        """Return the spectra of the measurement at `index`, which may be negative."""
        measurement_index = range(len(self))[index]
        return self.query[self.query.measurement_indices == measurement_index]

    @validate_arguments
    def write(
        self,
        output_directory: PathLike,
        *,
        overwrite: bool = False,
        plots: bool = False,
        simulated: bool = False,
    ) -> None:
        """Write the result directory atomically. See `fluorescence.write` for the parameters."""
        content = self.get_summary() | {
            "inputs": serialize_inputs(self.inputs),
            "model": self.model,
        }
        first_input = describe_inputs(source.path for source in self.inputs[:1])
        is_simulated = simulated or any(file.is_simulated for file in first_input)
        directory = Path(output_directory)
        with write_directory(directory, RESULT_MANIFEST, overwrite=overwrite) as staging_directory:
            write_csv(staging_directory / self.table_name, self.get_rows())
            if plots:
                for index in range(len(self)):
                    (staging_directory / f"plot{index + 1:04d}.png").write_bytes(self.plot(index))
            write_result_manifest(
                staging_directory, "fluorescence", content, self.settings, simulated=is_simulated
            )
