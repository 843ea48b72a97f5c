# conda env create -f environment.yml && conda activate advdefense
# pip install --no-build-isolation --no-deps .
name: advdefense
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.10
  - gnuradio=3.10.12
  - qwt=6.3.0=*_0 # the Qt 5 build
  - pytorch-cpu>=2.9
  - h5py
  - jinja2
  - joblib
  - matplotlib-base>=3.7
  - pysoundfile
  - scikit-learn
  - scipy
  - tabulate
  - threadpoolctl
  - tqdm
  # To build
  - cmake
  - cxx-compiler
  - eigen
  - gmp
  - libboost-devel
  - libhwy
  - libsodium
  - libzip
  - make
  - nlohmann_json
  - pkg-config
  - pybind11=3.0
  - scikit-build-core
  - soapysdr
  - pip
  - pip: [sigmf]
