"""The demo's frames laid out as CUHK-SYSU, with every kind of protocol file."""

import numpy as np
from scipy.io import savemat

from tests.datasets.samples import read


def records(rows, *names):
    array = np.empty((1, len(rows)), [(name, object) for name in names])
    for column, row in enumerate(rows):
        array[0, column] = row
    return array


def cells(items):
    array = np.empty((len(items), 1), object)
    for row, item in enumerate(items):
        array[row, 0] = item
    return array


def place(box):
    # As narrow as MATLAB saves them, so that x + w may overflow.
    return np.array([[*box[:2], *(box[2:] - box[:2])]]).astype(np.uint8)


def box_of(scene, who):
    return (
        place(scene.boxes[scene.identities == who][0]) if who in scene.people else np.zeros((1, 0))
    )


def write_cuhk(root, prw):
    train, test = read("prw", prw, "train"), read("prw", prw)
    for folder in ("Image", "annotation/test/train_test", "annotation/test/subset"):
        (root / folder).mkdir(parents=True)
    (root / "Image" / "SSM").symlink_to(prw / "frames")
    images = [
        (s.name, len(s.boxes), records([(place(box), 0) for box in s.boxes], "idlocate", "ishard"))
        for s in train.scenes + test.scenes
    ]
    savemat(root / "annotation/Images.mat", {"Img": records(images, "imname", "nAppear", "box")})
    savemat(root / "annotation/pool.mat", {"pool": cells([s.name for s in test.scenes])})
    people = []
    for who in sorted(train.people):
        seen = [(s.name, box_of(s, who)) for s in train.scenes if who in s.people]
        people.append(
            records([(f"p{who}", records(seen, "imname", "idlocate"))], "idname", "scene")
        )
    savemat(root / "annotation/test/train_test/Train.mat", {"Train": cells(people)})

    def protocol(queries, size):
        entries = []
        for scene, box, who in queries:
            others = [s for s in test.scenes if s is not test.scenes[scene]]
            listed = sorted(others, key=lambda s: who not in s.people)[:size]
            query = [(test.scenes[scene].name, place(box), f"p{who}")]
            gallery = records([(s.name, box_of(s, who)) for s in listed], "imname", "idlocate")
            entries.append((records(query, "imname", "idlocate", "idname"), gallery))
        return records(entries, "Query", "Gallery")

    for file, name, queries, size in (
        ("train_test/TestG50", "TestG50", test.queries, 5),
        ("train_test/TestG100", "TestG100", test.queries, 8),
        ("train_test/TestG4000", "TestG4000", test.queries, 12),
        ("subset/Occlusion", "Occlusion1", test.queries[5:], 8),
        ("subset/Resolution", "Test_Size", test.queries[:9], 8),
    ):
        savemat(root / f"annotation/test/{file}.mat", {name: protocol(queries, size)})
    return root
