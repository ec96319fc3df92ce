import json
import subprocess
import sys

NAMES = """
simpleunet-16 simpleunet-48x4-aff simpleesknet-16-aff simpleesknet-32x2-aff unet-32 malunet ege-unet unext unext-s
lf-unet lb-unet ultralight-vm-unet transunet mda-net unet-v2 tinyu-net esknet superlightnet unet-3d transbts nnunet-3d
swinunetr mednext-m transunet-3d segmamba lightm-unet
"""


def list_models(*flags):
    script = "import sys; sys.modules['torch'] = None; from lightseg.cli.main import main; main()"
    return subprocess.check_output([sys.executable, "-c", script, "models", *flags], text=True)


def test_the_json_list_has_every_network_of_the_papers_and_needs_no_torch():
    assert {network["name"] for network in json.loads(list_models("--json"))} >= set(NAMES.split())


def test_the_table_marks_reconstructions():
    rows = {line.split()[0]: line for line in list_models().splitlines() if line.strip()}
    assert "reconstruction" in rows["unet-32"]
    assert "reconstruction" not in rows["superlightnet"]
