"""XTTS-v2. The modules that the entry models import do not import torch."""
