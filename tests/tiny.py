"""Small data sets made from the example portraits, and recipes that train on them in seconds."""

import numpy as np
from PIL import ImageEnhance

from facewright.cli.main import main
from portraits import picture

PEOPLE = ["obama-1", "biden", "collins", "hopper"]
DATA = {
    "faces": """kind = "faces"
        sources = [{ name = "people", path = "people", ages = "ages.csv" }]
        splitting = { selection = 0, calibration = 0 }""",
    "scenes": """kind = "scenes"
        sources = [
            { name = "scenes", path = "people", teacher_side = 256, selection = 0.2 },
            { name = "portraits", path = "people", teacher_side = 256, role = "portrait" },
        ]""",
    "expressions": """kind = "expressions"
        [[sources]]
        name = "people"
        path = "people"
        selection = 0.2
        classes = { obama-1 = "happy", collins = "happy", biden = "sad", hopper = "neutral" }""",
}
FROM_NAMES = [
    "teacher_weight=0",
    "arcface_weight=1",
    "arcface_scale=8",
    "training.rate=0.03",
]
RECIPES = {
    "embedder": [
        *FROM_NAMES,
        "network={backbone='resnet10t', depths=[1, 1], neck=4, dimensions=16}",
    ],
    "detector": [
        "side=96",
        "network={pyramid_width=16, context_width=16}",
        "training={rate=0.01, muon_rate=0.02}",
    ],
    "expression": ["network={side=56, depths=[1, 1], cbam_stages=[2]}", "training.rate=3e-4"],
    "masked": [
        *FROM_NAMES,
        "network={tokeniser='resnet10t', tokeniser_depths=[1, 1], dimensions=16}",
        "network={widths=[16, 16], depths=[1, 1], heads=[1, 2]}",
        "network={mlp_ratios=[1, 1], reductions=[1, 1]}",
    ],
    "cross-age": [
        *FROM_NAMES,
        "network={token_width=8, width=16, depth=1, heads=2, hidden=16, neck=4, dimensions=16}",
    ],
}
KINDS = dict.fromkeys(RECIPES, "faces") | {"detector": "scenes", "expression": "expressions"}


def prepare_all(root):
    random = np.random.default_rng(0)
    for person in PEOPLE:
        (root / "people" / person).mkdir(parents=True)
        for number in range(1, 7):
            image = picture(person).reduce(2).rotate(random.uniform(-10, 10))
            image = ImageEnhance.Brightness(image).enhance(random.uniform(0.7, 1.2))
            image.save(root / "people" / person / f"{person}_{number:04d}.jpg")
    ages = (f"{path.name},{20 * PEOPLE.index(path.parent.name)}" for path in root.rglob("*.jpg"))
    (root / "ages.csv").write_text("\n".join(["file,age", *ages]))  # made up
    for kind, config in DATA.items():
        (root / f"{kind}.toml").write_text(config)
        assert (
            main(["prepare", f"{root}/{kind}.toml", f"--root={root}", f"--out={root / kind}"]) == 0
        )


def train_arguments(task, root, run, steps, *overrides):
    training = f"training={{steps={steps}, batch=8, warmup_steps=3, pretrained=false}}"
    settings = [
        f"--set={value}"
        for value in (*RECIPES[task], training, "training.precision='float32'", *overrides)
    ]
    return [
        "train",
        task,
        f"--data={root / KINDS[task]}",
        f"--out={run}",
        "--device=cpu",
        *settings,
    ]
