#!/usr/bin/env bash
# autoconf.sh PREFIX: a configure script accepts mpicc as its compiler.
source "$(dirname "$0")/support.sh"
prefix=$1
needs autoconf
PATH=$prefix/bin:$PATH
unset CC

cp "$outside"/{configure.ac,Makefile.in,mpi.c} .
autoconf
exits 0 ./configure
exits 0 make
runs "$prefix" ./mpi
