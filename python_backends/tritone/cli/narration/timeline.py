"""Where each part's speech falls in a recording: after its pause, or at its subtitle's time."""

from collections.abc import Iterable, Iterator

from tritone.cli.narration import formats, mastering
from tritone.cli.narration.captions import Captions
from tritone.cli.narration.messages import log
from tritone.cli.narration.parts import Part
from tritone.cli.narration.progress import Speech

_FASTEST = 1.5  # beyond this, speech is hard to follow
_BREATH = 0.05  # seconds between a hurried cue and the next
_LATE = 0.1  # seconds


class Timeline:
    def __init__(self, rate: int, captions: Captions | None = None) -> None:
        self.samples = 0
        self._rate, self._captions = rate, captions
        self._starts: list[tuple[str, int]] = []
        self._heard = False

    def blocks(self, spoken: Iterable[tuple[Part, Speech]], lead_in: float, tail: float) -> Iterator[bytes]:
        chapter, end = None, 0.0
        hurried, late = 0, []
        yield from self._silence(lead_in)
        for part, speech in spoken:
            chapter = chapter if part.chapter is None else part.chapter
            if not speech.pcm:
                continue
            yield from self.pause_before(part)
            if chapter is not None:
                self._starts.append((chapter, self.samples if self._starts else 0))
                chapter = None
            pcm = speech.pcm
            if cue := part.cue:
                if self._seconds - cue.start > _LATE:
                    late.append((self._seconds - cue.start, cue.start))
                pcm, end = self._fitted(pcm, cue.until), max(end, cue.end)
                hurried += pcm is not speech.pcm
            if self._captions:
                self._captions.add(speech, self._seconds, len(pcm) / len(speech.pcm))
            yield self.counted(pcm)
        yield from self._silence(max(end - self._seconds, tail))
        if hurried:
            log(f"Cues that were sped up, to end before the next: {hurried}")
        if late:
            log(
                "Cues that start late: {}, by up to {:.1f} s (the one at {:.1f} s)".format(
                    len(late), *max(late)
                )
            )

    def pause_before(self, part: Part) -> Iterator[bytes]:
        seconds = part.cue.start - self._seconds if part.cue else part.pause * self._heard
        self._heard = True
        return self._silence(seconds)

    def counted(self, pcm: bytes) -> bytes:
        self.samples += len(pcm) // 2
        return pcm

    def chapters(self, rate: int) -> list[tuple[str, int, int]]:
        """Each one's title, first sample and end, at another sample rate."""
        edges = [at * rate // self._rate for at in (*(start for _, start in self._starts), self.samples)]
        return [(title, edges[n], edges[n + 1]) for n, (title, _) in enumerate(self._starts)]

    @property
    def _seconds(self) -> float:
        return self.samples / self._rate

    def _silence(self, seconds: float) -> Iterator[bytes]:
        samples, step = round(seconds * self._rate), 10 * self._rate
        for start in range(0, samples, step):
            yield self.counted(bytes(2 * min(step, samples - start)))

    def _fitted(self, pcm: bytes, until: float) -> bytes:
        seconds, room = len(pcm) / 2 / self._rate, until - self._seconds
        if seconds <= room or not formats.has_pyav():
            return pcm
        return mastering.faster(pcm, self._rate, seconds / max(room - _BREATH, seconds / _FASTEST))
