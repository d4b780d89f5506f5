"""What a retry's objects and words would be under the base's release name."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from gitgen.core.paths import get_path, leaves
from gitgen.manifests import objects, patches
from gitgen.manifests.documents import name_of
from gitgen.manifests.model import Document
from gitgen.manifests.relations.mentions import WORD
from gitgen.picking.beside_base import BesideBase
from gitgen.picking.matching import matching_objects


class UnderBasesName:
    """The `BasesTerms` that two renders give: one of the retry, and one of its values under the base's name."""

    def __init__(self, beside: BesideBase, picked: Sequence[Document]) -> None:
        """`picked` are the objects that the retry deploys, some of which it has renamed."""
        self.release_name = beside.retry.identity.release_name
        self._bases_name = beside.base.resolved.identity.release_name
        self._picked = picked
        self._rendered = beside.objects
        self._candidates = beside.under_bases_name
        self._by_bases_title = {objects.title(item): item for item in self._candidates}
        self._matches = matching_objects(self._rendered, self._candidates, self.release_name, self._bases_name)
        self._by_title = dict(zip(map(objects.title, self._rendered), self._matches, strict=True))

    def twin(self, item: Document) -> Document | None:
        if name := patches.name_in_the_base(item):
            return self._by_bases_title.get(f"{item.get('kind')} {name}")
        return self._by_title.get(objects.title(item))

    def translate(self, text: str) -> str:
        return WORD.sub(lambda word: self._translate_word(word[0]), text)

    def _translate_word(self, word: str) -> str:
        return self._dictionary.get(word) or word.replace(self.release_name, self._bases_name)

    @cached_property
    def _dictionary(self) -> dict[str, str]:
        """The words that stand in the same place of both renders and differ.

        A chart may cut or hash a name, so that `load-soak-re` in the retry stands for `load-soak` in the base.
        """
        pairs: dict[str, str] = {}
        for item, twin in zip(self._rendered, self._matches, strict=True):
            pairs.update(_differing_words(item, twin))
        # A word that both renders have has only moved, since a chart may shuffle a list.
        bases_words = set(pairs.values())
        dictionary = {word: old for word, old in pairs.items() if word not in bases_words}
        for item in self._picked:
            old_name = patches.name_in_the_base(item)
            if old_name and old_name != name_of(item):
                dictionary.update(zip(WORD.findall(name_of(item)), WORD.findall(old_name), strict=False))
        return dictionary


def _differing_words(item: Document, twin: Document | None) -> Iterator[tuple[str, str]]:
    for path, text in leaves(item):
        old_text = get_path(twin, path)
        if text == old_text or not (isinstance(text, str) and isinstance(old_text, str)):
            continue
        words = WORD.findall(text)
        old_words = WORD.findall(old_text)
        if len(words) == len(old_words):
            yield from ((word, old) for word, old in zip(words, old_words, strict=True) if word != old)


class Unchanged:
    """The `BasesTerms` for comparing two renders under one name."""

    def __init__(self, release_name: str) -> None:
        self.release_name = release_name

    def twin(self, item: Document) -> Document | None:
        return item

    def translate(self, text: str) -> str:
        return text
