"""A checkpoint that has more languages than nano, as a fine-tune would."""

import json
import shutil

from tritone.families.xtts.checkpoint import Checkpoint


def with_tags(folder, *tags):
    """Copy nano to `folder`, with these tags in place of its last tokens. Returns every token's id."""
    shutil.copytree(Checkpoint("nano").files.vocab.parent, folder)
    vocab = json.loads((folder / "vocab.json").read_text(encoding="utf-8"))
    ids = vocab["model"]["vocab"]
    for tag, token in zip(tags, list(ids)[-len(tags) :], strict=True):
        ids[tag] = ids.pop(token)
    vocab["model"]["merges"] = []
    (folder / "vocab.json").write_text(json.dumps(vocab), encoding="utf-8")
    return ids
