"""The server's memory during a long stream."""

import time

import psutil
import pytest

from support import sentence

pytestmark = pytest.mark.long


def test_a_stream_of_500000_characters(server, client, record_property):
    triton = psutil.Process(server.process.pid)
    processes = [triton, *(child for child in triton.children() if child.name().startswith("triton"))]
    book = " ".join(sentence(number) for number in range(12_000))

    def measure(characters):
        """The peak of Triton and all its models, and the size of the audio, in MB."""
        peak, audio, started = 0, 0, time.monotonic()
        for chunk in client.stream(book[:characters], min_tokens=30, max_tokens=30):
            peak = max(peak, sum(process.memory_info().rss for process in processes) // 10**6)
            audio += chunk.samples.nbytes / 10**6
        figures = f"peak {peak} MB, audio {audio:.0f} MB, {time.monotonic() - started:.1f} s"
        record_property(f"{characters} characters", figures)
        print(characters, "characters:", figures)
        return peak, audio

    assert len(book) >= 500_000
    for _ in range(2):  # each instance's buffers grow once
        measure(50_000)
    (short, _), (long, audio) = measure(50_000), measure(500_000)
    assert long - short < audio / 3
