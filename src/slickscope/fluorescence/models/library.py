"""The reference oils of a model, with their labels and cross-validation folds."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from slickscope.core import splitting
from slickscope.core.arrays import AnyArray, BoolArray
from slickscope.fluorescence.preprocessing.spectral_grid import SpectralGrid
from slickscope.fluorescence.structures import Spectra

FOLD_COUNT = 5
NO_FOLD = -1
UNLABELLED = -1


@dataclass(frozen=True, eq=False)
class Library:
    """Reference spectra on one grid. Unless noted, an array has one entry per measurement."""

    spectra: Spectra
    is_pseudo_labelled: BoolArray  # whether the label was assigned by co-training
    split: str = "sample"
    seed: int = 0
    hyperparameters: dict[str, Any] = field(default_factory=dict)  # as stored in the model card

    @cached_property
    def grid(self) -> SpectralGrid:
        return SpectralGrid.from_aligned_spectra(self.spectra)

    @cached_property
    def classes(self) -> AnyArray:
        """The sorted class names."""
        return np.unique(self.spectra.label[self.spectra.label != ""])

    @cached_property
    def labels(self) -> AnyArray:
        """Indices into `classes`, or `UNLABELLED`."""
        names = self.spectra.label[self.spectra.first_row_indices]
        return np.where(names == "", UNLABELLED, np.searchsorted(self.classes, names))

    @cached_property
    def is_labelled(self) -> BoolArray:
        return np.asarray(self.labels != UNLABELLED)

    @cached_property
    def cv_groups(self) -> AnyArray:
        """Group ids. Cross-validation holds out a group's measurements together."""
        if self.split == "sample":
            return self.spectra.physical_sample_ids
        return np.arange(len(self.labels))

    @cached_property
    def is_singleton_class(self) -> BoolArray:
        """Per class, whether it has only one group and therefore cannot be cross-validated."""
        has_true_label = self.is_labelled & ~self.is_pseudo_labelled
        pairs = np.unique(np.column_stack([self.labels, self.cv_groups])[has_true_label], axis=0)
        group_counts = np.bincount(pairs[:, 0], minlength=len(self.classes))
        return np.asarray(group_counts < 2)

    @cached_property
    def is_testable(self) -> BoolArray:
        """Whether a measurement can be held out."""
        has_true_label = self.is_labelled & ~self.is_pseudo_labelled
        return np.asarray(has_true_label & ~self.is_singleton_class[self.labels])

    def assign_folds(self, repeat_index: int = 0) -> AnyArray:
        """Return each measurement's fold, or `NO_FOLD` if it is never held out."""
        folds = splitting.assign_folds(self.rank_groups(repeat_index), FOLD_COUNT)
        return np.where(self.is_testable, folds, NO_FOLD)

    def rank_groups(self, repeat_index: int = 0) -> AnyArray:
        """Return the rank of each measurement's group, after shuffling and sorting by class."""
        rng = np.random.default_rng([self.seed, repeat_index])
        return splitting.rank_groups(rng, self.cv_groups, (self.is_pseudo_labelled, self.labels))

    def select_measurements(self, mask: BoolArray) -> Library:
        spectra = self.spectra[mask[self.spectra.measurement_indices]]
        return replace(self, spectra=spectra, is_pseudo_labelled=self.is_pseudo_labelled[mask])

    def apply_pseudo_labels(self, labels: AnyArray) -> Library:
        """Replace the labels, and drop the measurements that are still unlabelled."""
        row_labels = self.classes[labels][self.spectra.measurement_indices]
        library = replace(
            self,
            spectra=replace(self.spectra, label=row_labels),
            is_pseudo_labelled=~self.is_labelled,
        )
        return library.select_measurements(labels != UNLABELLED)
