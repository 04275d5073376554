"""The largest inputs that are read. Each is far above a production run, and is checked before memory is taken."""

TEXT_BYTES = 256_000_000
"""An input file with all that it includes, a `.smv` file, or a `_hrr.csv`."""
RECORD_CHARACTERS = 1_000_000
ARRAY_LENGTH = 1_000
"""The values of one parameter."""
MAGNITUDE = 1e12
"""Of any number that is used, so that products stay finite in single precision."""
INCLUDE_DEPTH = 8
INCLUDED_FILES = 1_000
MESHES = 10_000
CELLS = 64_000_000
BOXES = 2_000_000
"""The copies that &MULT makes of all the records of one group."""
PATCHES = 2_000_000
"""In one wall file."""
