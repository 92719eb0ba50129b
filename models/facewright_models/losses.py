"""ArcFace. Like all the losses, it weights rows where it could select them.

A selection's size depends on the data, so the processor would have to wait for the GPU.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def mean_where(values: Tensor, counted: Tensor) -> Tensor:
    """Zero where nothing counts."""
    return (values * counted).sum() / counted.sum().clamp(min=1)


class ArcFace(nn.Module):
    """Softmax over people with an angular margin on the right one (Deng et al., 2019).

    With sub-centres, a person's nearest one counts, so that a masked face can have its own.
    """

    def __init__(
        self, people: int, dimensions: int, scale: float, margin: float, sub_centres: int = 1
    ) -> None:
        super().__init__()
        self.centres = nn.Parameter(
            torch.randn(people * sub_centres, dimensions) / math.sqrt(dimensions)
        )
        self.scale, self.margin, self.sub_centres = scale, margin, sub_centres

    def forward(self, embeddings: Tensor, people: Tensor) -> Tensor:
        """N×D unit vectors and N labels, of which -1 means unnamed, to the mean loss."""
        named, people = people >= 0, people.clamp(min=0)[:, None]
        cosines = F.linear(embeddings, F.normalize(self.centres)).float()
        cosines = cosines.unflatten(1, (-1, self.sub_centres)).amax(2)
        own = cosines.gather(1, people).clamp(-1 + 1e-6, 1 - 1e-6)
        angle = own.acos() + self.margin
        # Past π the cosine would rise again, and reward a worse embedding.
        penalised = torch.where(angle < math.pi, angle.cos(), own - 1 + math.cos(self.margin))
        logits = self.scale * cosines.scatter(1, people, penalised)
        return mean_where(F.cross_entropy(logits, people[:, 0], reduction="none"), named)
