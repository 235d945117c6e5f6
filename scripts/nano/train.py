"""Step 2, on a GPU: train the GPT and the vocoder."""

import argparse
import os
from pathlib import Path

from corpus import Corpus


def main(args: argparse.Namespace) -> None:
    workers = max(1, len(os.sched_getaffinity(0)) // 4)
    corpus = Corpus(args.folder, 3 * workers)  # before torch is imported, which its processes do not need
    import identity
    import torch
    import train_gpt
    import train_vocoder

    from random_weights import xtts_layout

    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.backends.cudnn.benchmark = True
    checkpoint = identity.describe(args.folder)
    parts = xtts_layout.Parts(checkpoint, identity.SIZE)

    def save(name: str) -> None:
        weights = parts.get_submodule(name).state_dict().items()
        torch.save({key: tensor.half().cpu() for key, tensor in weights}, args.folder / f"{name}.pt")

    trainer = train_gpt.GptTrainer(parts.gpt, train_gpt.Rows(args.folder, checkpoint))
    trainer.train_on(corpus.recordings.copy, (args.reading, args.hearing), workers)
    save("gpt")
    train_vocoder.train(
        parts.vocoder, lambda: trainer.with_latents(corpus.recordings.copy()), checkpoint.config, args.voicing
    )
    save("vocoder")
    corpus.stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the working folder of all three steps")
    for phase, seconds in (("reading", 135), ("hearing", 50), ("voicing", 310)):
        parser.add_argument(f"--{phase}", type=float, default=seconds, metavar="SECONDS")
    main(parser.parse_args())
