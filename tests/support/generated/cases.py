"""One chart, its layout and what fails in it, all chosen by one seed."""

import random
from dataclasses import dataclass
from enum import StrEnum

from tests.support.generated.parts import PARTS, Risk

SCENARIOS = ("alpha", "beta", "gamma")
# This scenario never fails.
HEALTHY = "gamma"
LONG_NAME = "nightly-soak-of-the-payments-platform-in-europe-west1"
RISKY = [name for name, part in PARTS.items() if part.risk is Risk.ANY]
# Parts of one family are listed together, and a short run should meet every family.
random.Random(1).shuffle(RISKY)


class Engine(StrEnum):
    FLUX = "Flux"
    ARGO = "Argo CD"


class Picking(StrEnum):
    LABEL = "by values"
    NO_LABEL = "by values with no label"
    WORKLOAD = "by workload"


class Shape(StrEnum):
    LIST = "list"
    MAP = "map"


class Naming(StrEnum):
    """How a chart joins a word to the release's name, before it cuts the result to 63 characters."""

    RELEASE_FIRST = "{release}-{word}"
    RELEASE_LAST = "{word}-of-the-test-suite-{release}"
    FIXED = "{word}"

    def name(self, release, word):
        return self.format(release=release, word=word)[:63].removesuffix("-")


@dataclass(frozen=True)
class Case:
    seed: int = 0
    engine: Engine = Engine.FLUX
    picking: Picking = Picking.LABEL
    shape: Shape = Shape.LIST
    release: str = "soak"
    naming: Naming = Naming.RELEASE_FIRST
    job_naming: Naming = Naming.RELEASE_FIRST
    part_names: tuple[str, ...] = ()
    failed: tuple[str, ...] = ("alpha",)
    # Whether a scenario's peer Job fails with it. Otherwise the peer has passed.
    peers_fail: bool = False
    retries: int = 1

    @property
    def parts(self):
        return [PARTS[name] for name in self.part_names]

    @property
    def is_harmless(self):
        """Whether gitgen has no reason to refuse."""
        return all(part.risk in _harmless_risks(self.engine, self.picking) for part in self.parts)

    @property
    def has_hidden_values(self):
        return any(part.has_hidden_values for part in self.parts)

    def __str__(self):
        peers = ", with any peers" if self.peers_fail else ""
        return (
            f"seed {self.seed}: {self.engine}, {self.picking}, scenarios in a {self.shape}, release {self.release}\n"
            f"  names: {self.naming}; Jobs: {self.job_naming}\n"
            f"  parts: {'; '.join(self.part_names)}\n"
            f"  failed: {', '.join(self.failed)}{peers}; retries: {self.retries}"
        )


def generate(seed):
    """The case of a seed. Of any three seeds in a row, one has only harmless parts."""
    chance = random.Random(seed)
    risky = _risky_parts(seed, chance)
    needs_flux = any(PARTS[name].needs_flux for name in risky)
    needs_map = any(PARTS[name].hidden_field for name in risky)
    engine = Engine.FLUX if needs_flux else chance.choice(list(Engine))
    picking = chance.choice([Picking.LABEL, Picking.NO_LABEL, Picking.WORKLOAD, Picking.WORKLOAD])
    naming = chance.choice([Naming.RELEASE_FIRST, Naming.RELEASE_LAST])
    has_fixed_jobs = picking is Picking.WORKLOAD and chance.random() < 0.4
    has_long_name = chance.random() < 0.25
    harmless = chance.sample(_harmless_parts(engine, picking), chance.randint(1, 3))
    return Case(
        seed=seed,
        engine=engine,
        picking=picking,
        shape=Shape.MAP if needs_map else chance.choice(list(Shape)),
        release=LONG_NAME[: chance.randint(32, 53)].rstrip("-") if has_long_name else "soak",
        naming=naming,
        job_naming=Naming.FIXED if has_fixed_jobs else naming,
        part_names=_that_fit_together(risky + harmless),
        failed=chance.choice([("alpha",), ("beta",), ("alpha", "beta")]),
        peers_fail=chance.random() < 0.5,
        retries=2 if has_long_name or chance.random() < 0.15 else 1,
    )


def _risky_parts(seed, chance):
    """The risky parts take turns, so that a short run meets as many as it can."""
    rounds, place = divmod(seed, 3)
    if place == 2:
        return []
    names = [RISKY[(2 * rounds + place) % len(RISKY)]]
    # One refusal hides every other fault, so most charts have a single risky part.
    if chance.random() < 0.15:
        names.append(chance.choice(RISKY))
    return names


def _harmless_risks(engine, picking):
    if engine is Engine.ARGO and picking is not Picking.WORKLOAD:
        return {Risk.NONE}
    return {Risk.NONE, Risk.SHARED}


def _harmless_parts(engine, picking):
    risks = _harmless_risks(engine, picking)
    usable = [name for name, part in PARTS.items() if engine is Engine.FLUX or not part.needs_flux]
    return [name for name in usable if PARTS[name].risk in risks]


def _that_fit_together(names):
    by_slot = {}
    for name in names:
        by_slot.setdefault(PARTS[name].slot or name, name)
    return tuple(by_slot.values())
