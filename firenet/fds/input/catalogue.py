"""Numbers for the surfaces that an input file names."""

from firenet.fds.geometry import NOT_WALLS, OPEN
from firenet.fds.input.deck import Deck
from firenet.fds.input.inlet import read_inlet
from firenet.fds.input.record import InputRecord

INERT = 0


class SurfaceCatalogue:
    def __init__(self, deck: Deck) -> None:
        built_in = {name: InputRecord("SURF", str(deck.path), {"ID": {(1, 1): name}}) for name in ("INERT", "HVAC")}
        named = built_in | deck.named("SURF")
        self.records = list(named.values())
        inlet = read_inlet(deck)
        not_walls = (*NOT_WALLS, *(inlet.surfaces if inlet else ()))
        self.numbers = {name: number for number, name in enumerate(named)} | dict.fromkeys(not_walls, OPEN)
        defaults = [number for number, record in enumerate(self.records) if record.flag("DEFAULT")]
        self.default = defaults[-1] if defaults else INERT

    def number(self, name: str, user: InputRecord) -> int:
        """The default surface where `name` is empty."""
        if name and name not in self.numbers:
            raise user.error(f"names '{name}', and no &SURF has that ID. Add one, or mend the name.")
        return self.numbers[name] if name else self.default
