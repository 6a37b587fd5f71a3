"""What a pattern found in one body of data, kept so that it means the same in another."""

from dataclasses import dataclass

from idml_widget.data.queries.spellings import Glob


@dataclass(frozen=True)
class Choice:
    """The entries with these `names`, the codes that fit `globs`, and those whose titles have
    `words`, each in a field or in any (None); and of each of `parts`, the first less the second."""

    names: frozenset[str] = frozenset()
    globs: tuple[Glob, ...] = ()
    words: tuple[tuple[str | None, str], ...] = ()
    parts: tuple[tuple["Choice", "Choice"], ...] = ()

    def __or__(self, other: "Choice") -> "Choice":
        return Choice(
            self.names | other.names,
            self.globs + other.globs,
            self.words + other.words,
            self.parts + other.parts,
        )

    @property
    def all_globs(self) -> tuple[Glob, ...]:
        """The globs that add codes, whatever is then left out."""
        return (*self.globs, *(glob for part, _ in self.parts for glob in part.all_globs))
