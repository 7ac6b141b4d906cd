"""Array functions on spectra: wavelengths, optics, radiometry and band projection."""
