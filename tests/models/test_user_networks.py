import shutil
import sys

import pytest
import torch

from lightseg.errors import LightsegError
from lightseg.models.factory import build
from lightseg.study import user_source
from lightseg.study.networks import resolve_network
from lightseg.study.user_import import Source, make_importable

NETWORK = """
from torch import nn
from parts.sizes import KERNEL

def build(in_channels, classes, bias=True):
    import late
    return nn.Conv2d(in_channels, classes, KERNEL, padding="same", dilation=late.DILATION, bias=bias)

other = build
"""


@pytest.fixture(autouse=True)
def forget_user_modules():
    yield
    make_importable(Source("", {}))


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def study(folder, kernel=3):
    files = {"parts/sizes.py": "from .base import KERNEL", "parts/base.py": f"KERNEL = {kernel}"}
    return write(folder, files | {"my_net.py": NETWORK, "late.py": "DILATION = 1", "plots.py": ""})


def identity(folder, name="my_net:build"):
    return resolve_network(name, folder=folder).identity


def kernel(folder):
    return build(resolve_network("my_net:build", folder=folder), 3, 2).network.kernel_size[0]


def test_a_network_beside_the_study_gets_its_options(tmp_path):
    model = build(resolve_network("my_net:build", {"bias": False}, study(tmp_path)), 1, 4)
    assert model.network.bias is None
    assert model(torch.zeros(1, 1, 9, 7)).shape == (1, 4, 9, 7)


@pytest.mark.parametrize(
    ("edited", "changes"),
    [("my_net.py", True), ("parts/base.py", True), ("late.py", True), ("parts/__init__.py", True), ("plots.py", False)],
)
def test_identity_follows_exactly_the_imported_files(tmp_path, edited, changes):
    before = identity(study(tmp_path))
    with (tmp_path / edited).open("a") as file:
        file.write("\nEXTRA = 1")
    assert (identity(tmp_path) != before) == changes


def test_identity_ignores_location_and_line_endings_but_not_the_callable(tmp_path):
    first = study(tmp_path / "a")
    second = shutil.copytree(first, tmp_path / "b")
    (second / "my_net.py").write_bytes(NETWORK.replace("\n", "\r\n").encode())
    assert identity(first) == identity(second) != identity(first, "my_net:other")


def test_two_studies_with_the_same_module_names_stay_apart(tmp_path):
    first, second = study(tmp_path / "a", kernel=3), study(tmp_path / "b", kernel=5)
    assert [kernel(first), kernel(second), kernel(first)] == [3, 5, 3]
    with pytest.raises(LightsegError, match="no module 'my_net'"):
        identity(tmp_path)


def test_an_edit_takes_effect_within_one_process(tmp_path):
    assert [kernel(study(tmp_path, kernel=3)), kernel(study(tmp_path, kernel=5))] == [3, 5]


def test_an_edit_is_not_built_under_the_old_identity(tmp_path):
    planned = resolve_network("my_net:build", folder=study(tmp_path, kernel=3))
    study(tmp_path, kernel=5)
    with pytest.raises(LightsegError, match="has changed"):
        build(planned, 3, 2)


def test_an_importable_network_is_identified_by_its_source_too(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(study(tmp_path / "library"))
    assert identity(tmp_path) == identity(study(tmp_path / "copy"))
    assert identity(tmp_path) != identity(study(tmp_path / "other", kernel=5))


def test_an_installed_module_can_be_named(tmp_path):
    network = resolve_network("lightseg.baselines.two_d.unet:UNet", {"widths": [2] * 5}, tmp_path)
    assert build(network, 3, 2)(torch.zeros(2, 3, 8, 8)).shape == (2, 2, 8, 8)


def test_other_files_of_the_study_hide_no_library(tmp_path, monkeypatch):
    kernel(write(study(tmp_path), {"colorsys.py": "raise SystemExit"}))
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    assert __import__("colorsys").rgb_to_hsv(1, 0, 0) == (0, 1, 1)


def test_a_users_network_compiles(tmp_path):
    source = (
        "from torch import nn\nimport late\nclass Net(nn.Module):\n"
        "    def __init__(self, in_channels, classes): super().__init__()\n"
        "    def forward(self, image): return image + late.DILATION"
    )
    model = build(resolve_network("whole:Net", folder=write(study(tmp_path), {"whole.py": source})), 1, 1)
    assert torch.compile(model, backend="eager", fullgraph=True)(torch.zeros(1, 1, 32, 32)).mean() == 1


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("my_nte:build", "Did you mean 'my_net'"),
        ("my_net:biuld", "Did you mean 'build'"),
        ("my_net.py:build", "write nets.mine:build"),
        ("parts/sizes:build", "write nets.mine:build"),
        ("broken:build", r"broken.py is not valid Python.*line 2"),
        ("code:build", "module of Python itself"),
        ("numpy:build", "library that is in use"),
    ],
)
def test_mistakes_in_a_users_network_are_named(tmp_path, name, message):
    write(study(tmp_path), {"broken.py": "\ndef build(:", "code.py": "build = 1", "numpy.py": "build = 1"})
    with pytest.raises(LightsegError, match=message):
        build(resolve_network(name, folder=tmp_path), 3, 2)


def test_too_many_source_files_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(user_source, "MAX_FILES", 3)
    with pytest.raises(LightsegError, match="exceeds 3 source files"):
        identity(study(tmp_path))
