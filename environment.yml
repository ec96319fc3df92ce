# The environment of the rules under --use-conda; environment.post-deploy.sh adds lightseg itself.
# The libraries come from PyPI, as with `make`: on a login node without a GPU, conda would choose PyTorch's CPU build.
# `make pins` rewrites their list.
name: lightseg
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - einops==0.8.2
      - filelock==4.7.0
      - isal==1.9.1
      - jinja2==3.1.6
      - matplotlib==3.11.2
      - monai==1.6.2
      - nibabel==5.5.0
      - numba==0.68.1
      - numpy==2.4.6
      - onnx==1.24.0
      - onnxruntime==1.32.0
      - onnxscript==0.7.2
      - opencv-python-headless==5.1.0.95
      - pillow==13.1.0
      - ptflops==0.7.5
      - pydantic==2.14.4
      - pyyaml==6.0.5
      - requests==2.34.2
      - rich==15.0.0
      - safetensors==0.8.0
      - scipy==1.17.1
      - segmentation-models-pytorch==0.6.0
      - snakemake==9.27.2
      - snakemake-executor-plugin-slurm==2.8.0
      - timm==1.1.0
      - torch==2.14.1
      - typer==0.36.0
