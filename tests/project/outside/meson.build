# A user's Meson project that takes whichever MPI there is.
project('outside', 'c', 'cpp')
executable('mpi', 'mpi.c', dependencies: dependency('mpi', language: 'c'))
executable('mpi_cpp', 'mpi.cpp', dependencies: dependency('mpi', language: 'cpp'))
executable('native', 'native.c', dependencies: dependency('shoal'))
