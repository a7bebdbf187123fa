#!/usr/bin/env bash
# Fetched from git into another project, Shoal builds what that project needs, and leaves its settings alone.
source "$(dirname "$0")/support.sh"

# A repository of the sources as they are now, which need not be a clone, nor committed.
mkdir origin && cp -r "$source_root"/{CMakeLists.txt,bench,cmake,cmd,examples,include,src,tests} origin
git -C origin init --quiet --initial-branch=main
git -C origin add --all
git -C origin -c user.name=test -c user.email= -c commit.gpgsign=false commit --quiet --message Sources

# Unoptimised, since that is several times quicker to compile.
exits 0 cmake -S "$outside/targets" -B build -DSHOAL_URL="file://$scratch/origin" -DCMAKE_BUILD_TYPE=Plain \
    -DCMAKE_C_FLAGS=-DPARENT -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
exits 0 cmake --build build --parallel "$(nproc)"
shoal=build/_deps/shoal-build
runs $shoal build/{mpi,native}{,_static}
exits 0 ctest --test-dir build
printed "0 tests failed out of 1"

exits 0 grep '"command".*outside/mpi.c' build/compile_commands.json
printed -DPARENT
not_printed -W -O -fPIC -fvisibility -fno- -std= -D_GNU_SOURCE shoal-src/src
equal "$(ls $shoal/libexec/shoal)" shoal-cores
equal "$(find $shoal -name 'libmpi.so*' -type f -o -name tests -o -name examples)" ""
exits 0 cmake --install build --prefix installed
[[ ! -e installed ]] || fail "Shoal is installed with its parent"
