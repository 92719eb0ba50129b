"""What options and settings share with the pipeline, in a module that loads at once."""

from typing import Literal

Device = Literal["auto", "cpu", "cuda"]
# On held-out scenes, 97% of what scores this much is a face. Soft-NMS keeps duplicates under it.
DEFAULT_MIN_SCORE = 0.5
MAX_FACES = 1000
MAX_BYTES = 50 * 2**20  # of a photo's file
MAX_ENROLL_PHOTOS = 100
